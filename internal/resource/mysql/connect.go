package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
)

type dialer = func(ctx context.Context, network, endpoint string) (net.Conn, error)

func dial(ctx context.Context, network, endpoint string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, network, endpoint)
}

// connect returns a session that has all rights on the database, which is its default unless it is missing.
func (d *database) connect(ctx context.Context) (found *session, err error) {
	if !d.mayBeLocal() {
		return nil, resource.ErrElsewhere
	} else if isSystem(d.name) || d.name == "" {
		return nil, errors.New("it is one of the server's own databases")
	}
	err = fmt.Errorf("no server answers there, so %w", resource.ErrElsewhere)
	if d.inside != nil {
		return d.connectInside(ctx)
	}
	for _, endpoint := range d.endpoints() {
		server, failure := local.Prove(ctx, effect.MySQL, endpoint, d.project)
		var s *session
		if failure == nil {
			s, failure = d.connectAt(ctx, endpoint, server)
		}
		switch {
		case failure == nil && found == nil:
			found = s
			continue
		case failure == nil:
			if s.close(); s.server == found.server {
				continue
			}
			failure = errors.New("it may be on either of two servers; name one with --protocol or --socket")
		case errors.Is(failure, resource.ErrElsewhere) && !d.answers(ctx, endpoint):
			continue
		}
		if found != nil {
			found.close()
		}
		return nil, failure
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}

func (d *database) connectInside(ctx context.Context) (*session, error) {
	server, endpoint, err := d.inside.Prove(ctx, effect.MySQL, d.port, d.project)
	if err != nil {
		return nil, err
	}
	env, err := server.Container.Env(ctx)
	if err != nil {
		return nil, err
	} else if d.host == "" && !(address{host: env["MYSQL_HOST"]}).mayBeLocal() || cmp.Or(env["MYSQL_TCP_PORT"], d.port) != d.port {
		return nil, resource.ErrElsewhere
	}
	return d.connectAt(ctx, endpoint, server)
}

func network(endpoint string) string {
	if filepath.IsAbs(endpoint) {
		return "unix"
	}
	return "tcp"
}

// answers reports whether anything listens at one of several endpoints, so that a client may go there.
func (d *database) answers(ctx context.Context, endpoint string) bool {
	if len(d.endpoints()) == 1 {
		return true
	}
	conn, err := d.dial(ctx, network(endpoint), endpoint)
	if err == nil {
		_ = conn.Close() // nothing was sent
	}
	return err == nil
}

func (d *database) connectAt(ctx context.Context, endpoint string, server local.Server) (_ *session, err error) {
	var lacking error
	for s, failure := range d.sessions(ctx, endpoint, server) {
		if failure != nil {
			err = cmp.Or(err, failure)
			continue
		}
		if s.enter(); s.err == nil {
			return s, nil
		}
		s.close()
		lacking = cmp.Or(lacking, s.err)
	}
	return nil, cmp.Or(lacking, err)
}

// sessions tries each login. The server must be proved to be on this machine, so that no password goes to any other.
func (d *database) sessions(ctx context.Context, endpoint string, server local.Server) iter.Seq2[*session, error] {
	return func(yield func(*session, error) bool) {
		for _, l := range d.logins(ctx, server) {
			s, err := d.logIn(ctx, endpoint, l, nil)
			if isCode(err, insecureTransport) {
				s, err = d.logIn(ctx, endpoint, l, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // The listener is proved to be the server.
			}
			if isCode(err, accessDenied, accessDeniedByPlugin) {
				err = resource.NeedsPassword("the account " + l.user + " needs its password; run Backstay with MYSQL_PWD set to it, or add it to ~/.my.cnf")
			}
			if !yield(s, err) {
				return
			}
		}
	}
}

// usualSettings make every session spell a value in the same way, and take back each value that a table has once taken.
const usualSettings = `SET character_set_client = utf8mb4, collation_connection = utf8mb4_general_ci, character_set_results = binary, time_zone = '+00:00',
	sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'`

func (d *database) logIn(ctx context.Context, endpoint string, l login, encryption *tls.Config) (*session, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr = l.user, l.password, network(endpoint), endpoint
	config.DialFunc, config.TLS, config.Logger, config.MaxAllowedPacket = d.dial, encryption, &mysql.NopLogger{}, 1<<30
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{database: d, ctx: ctx, conn: conn.(connection), login: l} //nolint:forcetypeassert // The driver has one kind of connection.
	s.do(usualSettings + `, autocommit = 1, sql_quote_show_create = 1, sql_safe_updates = 0, sql_select_limit = 18446744073709551615,
		foreign_key_checks = 0, lock_wait_timeout = 3, innodb_lock_wait_timeout = 3, net_write_timeout = 600, completion_type = 0
		/*!80003 , information_schema_stats_expiry = 0, max_execution_time = 0 */ /*M! , max_statement_time = 0 */`)
	s.rows(signIn)
	about := s.row("SELECT @@version, CURRENT_USER(), @@lower_case_table_names, @@datadir, @@hostname")
	if s.err != nil {
		s.close()
		return nil, s.err
	}
	s.isMariaDB, s.account, s.foldsCase = strings.Contains(about[0], "MariaDB"), about[1], about[2] != "0"
	s.server = policy.Digest("mysql", about[3], about[4])
	return s, nil
}

// enter makes the database the session's default, if the account has every right that an undo may need.
func (s *session) enter() {
	if s.rights = s.readRights(); s.err == nil && s.rights.lacking() != "" {
		s.err = fmt.Errorf("the account %s lacks the right %s on it", s.login.user, s.rights.lacking())
	}
	s.use()
}

func (s *session) use() {
	s.missing = s.attempt("USE "+identifier(s.name), unknownDatabase) != nil
}

func (s *session) identity() string {
	if s.foldsCase {
		return s.server + "/" + strings.ToLower(s.name)
	}
	return s.server + "/" + s.name
}
