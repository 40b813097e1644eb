package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"backstay/internal/config"
	"backstay/internal/hub"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
)

// hubFlags are those of `hub start`.
type hubFlags struct {
	listen, url, database, config, stateDir, tokenFile, certFile, keyFile, metrics string
	behindProxy                                                                    bool
}

func hubStartCommand() *cobra.Command {
	var f hubFlags
	cmd := &cobra.Command{
		Use: "start", Short: "Run a hub in the foreground", Args: arguments(0, 0, ""),
		Long: `Run a hub: one queue for the holds, grants and provisionals of many machines.
By itself it keeps them in SQLite, and takes the bearer that ` + "`backstay hub bearer`" + ` prints.
Any number of hubs can share a PostgreSQL database. It logs JSON to stderr.`,
		Example: `  backstay hub start --listen 127.0.0.1:8700
  backstay hub start --listen :443 --url https://hub.example.com --tls-cert cert.pem --tls-key key.pem \
    --config hub.yaml --database postgres://backstay@db.example.com/backstay`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.database = cmp.Or(f.database, os.Getenv("BACKSTAY_DATABASE"))
			if err := f.check(); err != nil {
				return usage(cmd, "%w", err)
			}
			return untilStopped(cmd.Context(), f.serve)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8700", "listen on `ADDRESS`")
	flags.StringVar(&f.url, "url", "", "the `URL` at which people reach it, for links and sign-in (default: that of a loopback --listen)")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate in `FILE`, which is read again when it changes")
	flags.StringVar(&f.keyFile, "tls-key", "", "the `FILE` of that certificate's key")
	flags.BoolVar(&f.behindProxy, "behind-tls-proxy", false, "serve plain HTTP beyond loopback, to a balancer that serves HTTPS")
	flags.StringVar(&f.config, "config", "", "read sign-in, access, rules and notifications from `FILE`, again when it changes")
	flags.StringVar(&f.database, "database", "", "keep all state in the PostgreSQL database at `URL` (default $BACKSTAY_DATABASE, or else SQLite)")
	flags.StringVar(&f.stateDir, "state-dir", "", "keep SQLite's database in `DIR` (default: hub, in Backstay's state folder)")
	flags.StringVar(&f.tokenFile, "admin-token-file", "", "read the admin bearer from `FILE` (default $BACKSTAY_ADMIN_TOKEN)")
	flags.StringVar(&f.metrics, "metrics-listen", "", "also serve the metrics, with no bearer, on `ADDRESS`")
	return cmd
}

func (f *hubFlags) check() error {
	host, _, err := net.SplitHostPort(f.listen)
	switch local := config.IsLoopback(host); {
	case err != nil:
		return errors.New("--listen takes an address such as 127.0.0.1:8700 or :443")
	case (f.certFile == "") != (f.keyFile == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case !local && f.certFile == "" && !f.behindProxy:
		return errors.New("plain HTTP is only for loopback; give --tls-cert and --tls-key, or --behind-tls-proxy")
	case !local && f.url == "":
		return errors.New("say where people reach the hub, with --url")
	case f.url != "":
		f.url, err = hubapi.Address(f.url)
	}
	return err
}

func (f hubFlags) serve(ctx context.Context) (err error) {
	o := hub.Options{URL: f.url, Config: config.DefaultHub, Version: version(), Log: newLog()}
	complain := func(err error) {
		o.Log.Error("a file has changed for the worse, so its last good version stays in use", "error", err)
	}
	if f.config != "" {
		live, err := config.Watch(f.config, loadHubConfig, complain)
		if err != nil {
			return err
		}
		o.Config = live.Get
	}
	if f.certFile != "" {
		if o.TLS, err = renewingTLS(f.certFile, f.keyFile, complain); err != nil {
			return err
		}
	}
	bearer, err := privateBearer(f.tokenFile, "BACKSTAY_ADMIN_TOKEN", false)
	if err != nil {
		return err
	} else if bearer != "" {
		o.BearerDigest = func() string { return hubapi.Digest(bearer) }
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen", err)
	}
	defer listener.Close()
	if o.URL == "" {
		o.URL = map[bool]string{true: "http://", false: "https://"}[o.TLS == nil] + listener.Addr().String()
	}
	if f.metrics != "" {
		if o.Metrics, err = net.Listen("tcp", f.metrics); err != nil {
			return fmt.Errorf("%w; choose another --metrics-listen", err)
		}
		defer o.Metrics.Close()
	}
	open := f.openSQLite
	if f.database != "" {
		open = f.openPostgres
	}
	release, err := open(ctx, &o)
	if err != nil {
		return err
	}
	defer release()
	return hub.Serve(ctx, listener, o)
}

func (f hubFlags) openPostgres(ctx context.Context, o *hub.Options) (release func(), err error) {
	if o.BearerDigest == nil {
		if o.BearerDigest = func() string { return "" }; o.Config().SignIn == nil {
			return nil, errors.New("nobody could use this hub; give each hub of a database the same --admin-token-file, or a --config with sign_in")
		}
	}
	if u, err := url.Parse(f.database); err == nil && f.database != os.Getenv("BACKSTAY_DATABASE") {
		if _, has := u.User.Password(); has || u.Query().Has("password") {
			o.Log.Warn("any account can read the password in --database; put the URL in BACKSTAY_DATABASE, or the password in ~/.pgpass")
		}
	}
	if o.Store, err = store.OpenPostgres(ctx, f.database); err != nil {
		return nil, err
	}
	return o.Store.Close, nil
}

func (f hubFlags) openSQLite(ctx context.Context, o *hub.Options) (release func(), err error) {
	if f.stateDir, err = hubStateDir(f.stateDir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(f.stateDir, "hub.lock"))
	if alone, err := lock.TryLock(); !alone {
		return nil, cmp.Or(err, fmt.Errorf("another hub is using %s; for several, give each the same --database", f.stateDir))
	}
	if o.BearerDigest == nil {
		if o.BearerDigest = keptBearerDigest(f.stateDir); o.BearerDigest() == "" {
			o.Log.Warn("there is no admin bearer yet; make one with `backstay hub bearer`", "state", f.stateDir)
		}
	}
	if o.Store, err = store.OpenSQLite(ctx, filepath.Join(f.stateDir, "hub.db")); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { o.Store.Close(); _ = lock.Close() }, nil
}

func hubStateDir(dir string) (string, error) {
	if dir == "" {
		paths, err := config.Locate()
		if dir = filepath.Join(paths.State, "hub"); err != nil {
			return "", err
		}
	}
	return dir, os.MkdirAll(dir, 0o700)
}

// loadHubConfig also makes sure of the files that the config names, which would otherwise be missed only when somebody needs them.
func loadHubConfig(path string) (config.Hub, error) {
	settings, err := config.LoadHub(path)
	if err == nil {
		err = hub.CheckFiles(settings)
	}
	return settings, err
}

// renewingTLS takes up a new certificate and its key, in whichever order the two are written.
func renewingTLS(certFile, keyFile string, complain func(error)) (*tls.Config, error) {
	cert, certErr := config.Watch(certFile, os.ReadFile, complain)
	key, keyErr := config.Watch(keyFile, os.ReadFile, complain)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	first, err := tls.X509KeyPair(cert.Get(), key.Get())
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	var good atomic.Pointer[tls.Certificate]
	good.Store(&first)
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if pair, err := tls.X509KeyPair(cert.Get(), key.Get()); err == nil {
			good.Store(&pair)
		}
		return good.Load(), nil
	}}, nil
}
