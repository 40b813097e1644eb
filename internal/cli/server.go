package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/config"
	"backstay/internal/daemon"
	"backstay/internal/examine"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/secret"
)

func serverCommand() *cobra.Command {
	return group("server", "Run a broker", serverStartCommand(),
		ownCommand("worker", func(ctx context.Context, g *examine.Examiner) error { return daemon.Work(ctx, g, os.Stdin, os.Stdout) }),
		ownCommand("keeper", func(ctx context.Context, _ *examine.Examiner) error {
			signal.Ignore(syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
			defer stop()
			return secret.Keep(ctx, os.Stdin, os.Stdout)
		}),
		timerCommand(), wakeCommand())
}

func watcherCommand() *cobra.Command {
	return ownCommand("watcher", func(ctx context.Context, g *examine.Examiner) error {
		return daemon.User{Examiner: g, Version: version()}.Watch(ctx)
	})
}

func wakeCommand() *cobra.Command {
	return ownCommand("wake", func(ctx context.Context, g *examine.Examiner) error {
		_, err := daemon.User{Examiner: g, Version: version(), ForAgent: true}.Wake(ctx)
		return err
	})
}

func timerCommand() *cobra.Command {
	var resident, forAgent bool
	cmd := ownCommand("timer", func(ctx context.Context, g *examine.Examiner) error {
		return untilStopped(ctx, func(ctx context.Context) error {
			return daemon.User{Examiner: g, Version: version(), Resident: resident, ForAgent: forAgent}.Serve(ctx, newLog())
		})
	})
	cmd.Flags().BoolVar(&forAgent, "for-agent", false, "wait for an agent's next command")
	cmd.Flags().BoolVar(&resident, "resident", false, "stay when idle, as a service does")
	return cmd
}

// ownCommand is one that only Backstay itself starts.
func ownCommand(name string, run func(context.Context, *examine.Examiner) error) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		g, err := agent.NewExaminer()
		if err != nil {
			return err
		}
		return run(cmd.Context(), g)
	}}
}

func newLog() *slog.Logger { return slog.New(slog.NewJSONHandler(os.Stderr, nil)) }

// untilStopped runs serve with a context that ends at the first signal to stop. A second ends the process.
func untilStopped(ctx context.Context, serve func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	defer stop()
	return serve(ctx)
}

func serverStartCommand() *cobra.Command {
	var b daemon.Broker
	var gating, mode, tokenFile, listenTokenFile, inviteFile, caFile string
	var ttl, keepAudit seconds
	window := seconds{most: gate.MaxWindow}
	cmd := &cobra.Command{
		Use: "start --socket PATH", Short: "Run a broker in the foreground", Args: arguments(0, 0, ""),
		Long: `Run a broker: a daemon, under its own account, that runs commands for callers with
an authority that they lack. Callers find it through BACKSTAY_SOCKET, and are known
by their account. Operators present the admin bearer. It logs JSON to stderr.`,
		Example: `  backstay server start --gate consequence --socket /run/backstay/backstay.sock \
    --run-as deploy --callers agent --admin-token-file /etc/backstay/admin.token`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch b.Socket = cmp.Or(b.Socket, os.Getenv("BACKSTAY_SOCKET")); {
			case gating != "consequence":
				return usage(cmd, "the only --gate is consequence")
			case b.Socket == "" && b.Listen != "":
				return usage(cmd, "TCP doesn't say who is calling, so it can't host consequence gating; add --socket")
			case b.Socket == "":
				return usage(cmd, "name the socket with --socket")
			}
			if b.Bearer, err = privateBearer(tokenFile, "BACKSTAY_ADMIN_TOKEN", b.Children.SameUser); err != nil {
				return err
			}
			if b.ListenBearer, err = privateBearer(listenTokenFile, "BACKSTAY_LISTEN_TOKEN", b.Children.SameUser); err != nil {
				return err
			}
			if b.HubInvite, err = privateBearer(inviteFile, "BACKSTAY_HUB_TOKEN", b.Children.SameUser); err != nil {
				return err
			}
			if b.HubCA, err = readAuthority(caFile); err != nil {
				return err
			}
			if b.Mode = policy.Mode(strings.ToLower(mode)); mode != "" && !b.Mode.Valid() {
				return usage(cmd, "--mode must be readonly, safe, paranoid or workstation")
			}
			paths, err := config.Locate()
			if b.StateDir == "" {
				if b.StateDir = filepath.Join(paths.State, "broker"); err != nil {
					return err
				}
			}
			if _, missing := os.Lstat(paths.File()); b.ConfigFile == "" && err == nil && !errors.Is(missing, fs.ErrNotExist) {
				b.ConfigFile = paths.File()
			}
			b.KeepAudit = keepAudit.limit
			b.ApprovalTTL, b.ConfirmWithin, b.Version, b.Log = ttl.limit, window.limit, version(), newLog()
			return untilStopped(cmd.Context(), b.Serve)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&gating, "gate", "consequence", "the `KIND` of gating")
	flags.StringVar(&b.Socket, "socket", "", "listen on the Unix socket, or the named pipe, at `PATH` (default $BACKSTAY_SOCKET)")
	flags.StringVar(&tokenFile, "admin-token-file", "", "read the admin bearer from `FILE` (default $BACKSTAY_ADMIN_TOKEN)")
	flags.StringVar(&mode, "mode", "", "the `MODE`: readonly, safe, paranoid or workstation (default: the config's, or safe)")
	flags.StringVar(&b.ConfigFile, "config", "", "read the mode, rules, secrets and endpoints from `FILE` (default: this account's config.yaml)")
	flags.StringVar(&b.VerbsFile, "verbs", "", "read typed verbs from `FILE`")
	flags.StringVar(&b.Children.Account, "run-as", "", "run commands as `ACCOUNT`, a name or UID[:GID] (default: as their caller)")
	flags.StringVar(&b.Children.PasswordFile, "run-as-password-file", "", "on Windows, read that account's password from `FILE`")
	flags.StringSliceVar(&b.Callers, "callers", nil, "take commands only from these `ACCOUNTS`; needed with --run-as")
	flags.BoolVar(&b.Children.SameUser, "same-user", false, "run commands under the broker's own account: for trials, as it is no boundary")
	flags.BoolVar(&b.Service, "service", false, "run under Windows's service manager, with SYSTEM as the operator and no bearer")
	flags.StringVar(&b.Children.Home, "child-home", "", "give commands `DIR` as their home, where their checkpoints are kept")
	flags.StringSliceVar(&b.Children.Env, "child-env", nil, "pass the broker's variables of these `NAMES` to commands")
	flags.StringVar(&b.Kubeconfig, "kubeconfig", "", "serve a proxy to the cluster that `FILE` names, with its credential")
	flags.Var(&window, "confirm-within", "how long a write through the proxy waits to be confirmed (default 300)")
	flags.StringVar(&b.ProxyListen, "proxy-listen", "", "serve the proxy on the loopback `ADDRESS` (default: a free port, which is remembered)")
	flags.Var(&ttl, "approval-ttl", "how long a hold lasts at most, or unbounded (default 3600, which a caller can change)")
	flags.Var(&keepAudit, "keep-audit", "drop the audit log's events after a time such as 400d; the rest can still be verified (default unbounded)")
	flags.StringVar(&b.NotifyCommand, "notify-cmd", "", "run this shell `LINE` for each event, with its JSON on stdin")
	flags.StringVar(&b.Hub, "hub", "", "show what waits here at the hub at `URL`, and take its answers")
	flags.StringVar(&inviteFile, "hub-token-file", "", "join the hub with the invitation in `FILE` (default $BACKSTAY_HUB_TOKEN); it is needed only once")
	flags.StringVar(&caFile, "hub-ca", "", "trust the hub only if a certificate in `FILE` vouches for it")
	flags.StringVar(&b.StateDir, "state-dir", "", "keep the ledger in `DIR` (default: broker, in Backstay's state folder)")
	flags.StringVar(&b.Listen, "listen", "", "also take administration, and only that, on the loopback `ADDRESS`")
	flags.StringVar(&listenTokenFile, "listen-token-file", "", "read that listener's own bearer from `FILE` (default $BACKSTAY_LISTEN_TOKEN)")
	return cmd
}

// privateBearer is readBearer that refuses a file which commands could read too.
func privateBearer(file, variable string, trial bool) (string, error) {
	if info, err := os.Stat(file); err == nil && info.Mode()&0o006 != 0 && !trial {
		return "", fmt.Errorf("any account can read or write %s; chmod it to 600", file)
	}
	return readBearer(file, variable)
}
