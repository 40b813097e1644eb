package daemon

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/desk"
	"backstay/internal/ledger"
	"backstay/internal/policy"
)

// Broker is the settings of a broker.
type Broker struct {
	Socket   string
	StateDir string
	// Bearer is what operators present. With none, nobody is one.
	Bearer string
	// Listen is a loopback address for administration only, and ListenBearer is its own bearer.
	Listen, ListenBearer string

	Children Children
	// Callers lists the accounts that may ask. Empty means any, which needs commands to run as their caller.
	Callers []string

	// ConfigFile and VerbsFile are reloaded when they change. Mode, if set, overrides the config's.
	ConfigFile, VerbsFile string
	Mode                  policy.Mode

	// Kubeconfig names a cluster for the proxy, beside the config's endpoints. ConfirmWithin is the window of those that set none.
	Kubeconfig, ProxyListen string
	ConfirmWithin           desk.Limit

	ApprovalTTL   desk.Limit
	NotifyCommand string

	Version string
	Log     *slog.Logger
}

// Serve runs a broker until the context ends.
func (b Broker) Serve(ctx context.Context) error {
	crew, err := newCrew(b.Children)
	if err != nil {
		return err
	}
	defer crew.dismiss()
	callers, err := b.callers()
	if err != nil {
		return err
	}
	if err := b.checkPrivacy(); err != nil {
		return err
	}
	endpoints := newEndpoints(b)
	authority, err := b.authority(endpoints)
	if err != nil {
		return err
	}
	lock, err := lockDir(ctx, b.StateDir, time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	notifier := newNotifier(b.NotifyCommand, b.Log)
	defer notifier.close()
	s := &server{log: b.Log, info: api.Info{Version: b.Version, Capabilities: []string{api.Consequence}}}
	tell := func(e ledger.Event) {
		s.observe(e)
		notifier.observe(e)
	}
	s.watchDisk = func(ctx context.Context) { b.watchOwnDisk(ctx, tell) }
	s.desk = desk.New(desk.Options{Dir: b.StateDir, Broker: true, Hands: crew.hands, Authority: authority, MaxTTL: b.ApprovalTTL, Observe: tell})
	defer s.desk.Close()
	doors, err := b.doors(s, callers)
	if err == nil {
		var proxy []door
		proxy, err = b.proxyDoor(s, endpoints, authority, callers)
		doors = append(doors, proxy...)
	}
	if err == nil {
		err = s.desk.Recover(ctx)
	}
	if err != nil {
		for _, d := range doors {
			_ = d.listener.Close()
		}
		return err
	}
	if b.Children.SameUser {
		b.Log.Warn("--same-user is no security boundary: commands can read the bearer and the ledger")
	}
	if b.Bearer == "" && b.ListenBearer == "" {
		b.Log.Warn("no admin bearer is set, so nobody can approve or confirm; set --admin-token-file")
	}
	b.Log.Info("listening", "socket", b.Socket, "tcp", b.Listen, "state", b.StateDir, "version", b.Version)
	return s.serve(ctx, doors...)
}

// callers returns the IDs of the accounts that may ask, or nil for any.
func (b Broker) callers() (uids []int, err error) {
	for _, name := range b.Callers {
		account, err := findAccount(name)
		if err != nil {
			return nil, err
		}
		uids = append(uids, account.uid)
	}
	switch {
	case uids == nil && b.Children.SameUser:
		return []int{os.Getuid()}, nil
	case uids == nil && b.Children.Account != "":
		return nil, fmt.Errorf("say who may use the authority of %s, with --callers", b.Children.Account)
	}
	return uids, nil
}

// checkPrivacy refuses a state folder that commands could read.
func (b Broker) checkPrivacy() error {
	if info, err := os.Stat(b.StateDir); err == nil && isShared(info) {
		return fmt.Errorf("other accounts can enter %s, which holds the ledger; chmod it to 700", b.StateDir)
	}
	return nil
}

func (b Broker) doors(s *server, callers []int) (doors []door, err error) {
	if b.Listen != "" {
		host, _, err := net.SplitHostPort(b.Listen)
		switch {
		case err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback():
			return nil, errors.New("--listen takes a loopback address such as 127.0.0.1:7070, as it has no TLS; reach it through a tunnel")
		case b.ListenBearer == "" || b.ListenBearer == b.Bearer:
			return nil, errors.New("--listen needs a bearer of its own, unlike the socket's; set --listen-token-file")
		}
		listener, err := net.Listen("tcp", b.Listen)
		if err != nil {
			return nil, err
		}
		doors = append(doors, newDoor(listener, b.identifyByBearer, s.adminRoutes))
	}
	if err := os.MkdirAll(filepath.Dir(b.Socket), 0o755); err != nil {
		return doors, err
	}
	// Anyone may connect. Who they are, and so what they may do, is asked of the kernel.
	listener, err := listen(b.Socket, 0o666)
	if err != nil {
		return doors, err
	}
	return append(doors, newDoor(listener, func(r *http.Request) (desk.Caller, error) { return b.identifyByPeer(r, callers) }, s.allRoutes)), nil
}

// presents reports whether a request has the bearer. Any other bearer is an error. Root gets no exception.
func presents(r *http.Request, bearer string) (bool, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return false, nil
	}
	given, want := sha256.Sum256([]byte(strings.TrimPrefix(header, "Bearer "))), sha256.Sum256([]byte(bearer))
	if bearer == "" || subtle.ConstantTimeCompare(given[:], want[:]) != 1 {
		return false, desk.Refuse(desk.Forbidden, "that is not this listener's admin bearer")
	}
	return true, nil
}

func (b Broker) identifyByPeer(r *http.Request, callers []int) (desk.Caller, error) {
	caller, err := peer(r)
	if err != nil {
		return caller, err
	}
	if caller.Operator, err = presents(r, b.Bearer); err != nil {
		return caller, err
	}
	caller.Barred = callers != nil && !slices.Contains(callers, caller.UID)
	return caller, nil
}

func (b Broker) identifyByBearer(r *http.Request) (desk.Caller, error) {
	ok, err := presents(r, b.ListenBearer)
	if !ok && err == nil {
		err = desk.Refuse(desk.Forbidden, "the TCP listener needs its admin bearer")
	}
	return desk.Caller{UID: -1, GID: -1, Name: "an operator over TCP", Operator: ok, Barred: true}, err
}
