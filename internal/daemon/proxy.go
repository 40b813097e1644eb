package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"

	"backstay/internal/api"
	"backstay/internal/durable"
	"backstay/internal/gate"
	"backstay/internal/proxy"
	"backstay/internal/socket"
	"backstay/internal/wire"
)

// proxyDoor opens the proxy if there are endpoints. It fails if one of them can't be opened.
func (b Broker) proxyDoor(s *server, e *endpoints, authority authoritySource, admission admission) ([]door, error) {
	a, err := authority("")
	if err != nil || len(a.Endpoints) == 0 {
		return nil, err
	}
	for _, settings := range a.Endpoints {
		if _, err := e.get(settings); err != nil {
			return nil, err
		}
	}
	if host, _, _ := net.SplitHostPort(b.ProxyListen); b.ProxyListen != "" && !slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, host) {
		return nil, errors.New("--proxy-listen takes a loopback address such as 127.0.0.1:6443")
	}
	key, err := e.key()
	if err != nil {
		return nil, err
	}
	listener, certificate, err := proxy.Listen(b.StateDir, b.ProxyListen)
	if err != nil {
		return nil, err
	}
	p := proxy.Proxy{App: s.app, Tokens: proxy.Tokens{Key: key}, Log: b.Log, Admit: admitByToken(admission), Endpoint: func(name string) (gate.Endpoint, error) {
		a, _ := authority("") // a broker's keeps its last good version
		return a.Endpoint(name)
	}}
	base := wire.Access{URL: "https://" + listener.Addr().String(), Certificate: string(certificate), CertificateFile: socket.Beside(b.Socket, b.StateDir, ".crt")}
	s.access = func(caller gate.Caller) (all []wire.Access) {
		a, _ := authority("") // as above
		for _, settings := range a.Endpoints {
			access := base
			access.Name, access.Protocol, access.Token = settings.Name, settings.Protocol, p.Tokens.Issue(settings.Name, caller)
			all = append(all, access)
		}
		return all
	}
	b.Log.Info("proxying", "url", base.URL)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, done := s.untilStopping(r.Context())
		defer done()
		p.ServeHTTP(w, r.WithContext(ctx))
	})
	return []door{{listener: listener, handler: handler}}, durable.WriteFile(base.CertificateFile, certificate, 0o644)
}

// admitByToken takes a token only from the account that it was issued to, where the kernel says whose a connection is.
func admitByToken(admission admission) func(*http.Request, gate.Caller) (gate.Caller, error) {
	return func(r *http.Request, named gate.Caller) (gate.Caller, error) {
		owner, err := connectionOf(r).owner()
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			owner = named
		case err != nil:
			return named, fmt.Errorf("the kernel did not say whose this connection is: %w", err)
		case !owner.Is(named.Account):
			return named, errors.New("this token was issued to another account; get your own with `backstay kubeconfig` or `backstay endpoint`")
		}
		named.Name, named.Barred = owner.Name, admission.bars(named.Account)
		return named, nil
	}
}

func (s *server) listEndpoints(c request) (any, error) {
	switch {
	case c.caller.Barred:
		return nil, wire.Refuse(wire.Forbidden, "%s is not one of this broker's callers; its operator can add them with --callers", c.caller)
	case s.access == nil:
		return api.Items[wire.Access](nil, nil)
	}
	return api.Items(s.access(c.caller), nil)
}

// checkPrivate refuses a credential that callers could read for themselves.
func (b Broker) checkPrivate(file string) error {
	if info, err := os.Stat(file); err == nil && info.Mode()&0o006 != 0 && !b.Children.SameUser {
		return fmt.Errorf("any account can read or write %s; chmod it to 600", file)
	}
	return nil
}
