package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"backstay/internal/resource"
	"backstay/internal/resource/local"
)

const applicationName = "backstay"

// A session is one connection. It lasts no longer than its context.
type session struct {
	*database
	ctx    context.Context
	conn   *pgconn.PgConn
	server local.Server
	// at is where it connected and as whom, with the password in secret.
	at     address
	secret string
}

func (s *session) isSuperuser() bool { return s.conn.ParameterStatus("is_superuser") == "on" }

// connect reaches one of the server's databases, if the server is proved to be on this machine.
func (d *database) connect(ctx context.Context, name string) (*session, error) {
	s := &session{database: d, ctx: ctx, at: address{host: d.host, port: d.port, name: name}}
	if s.at.host == "" {
		s.at.host = d.usualHost()
	}
	var err error
	if s.server, err = d.prove(ctx, s.at); err != nil {
		return nil, err
	}
	for _, l := range d.superusers(ctx, s.server) {
		if err := s.logIn(l); isMissing(err) {
			return nil, err
		} else if err == nil && s.isSuperuser() {
			return s, nil
		} else if err == nil {
			s.close()
		}
	}
	for _, password := range passwordsOf(d.user, d.logins()) {
		switch err = s.logIn(login{d.user, password}); {
		case err == nil:
			accepted.Store(d.role(), password)
			return s, nil
		case sqlState(err) != wrongPassword:
			return nil, err
		}
	}
	return nil, resource.NeedsPassword("the role " + d.user + " needs its password; run Backstay with PGPASSWORD set to it, or add it to ~/.pgpass")
}

func (a address) conninfo() (text string) {
	for _, pair := range [][2]string{{"host", a.host}, {"port", a.port}, {"user", a.user}, {"dbname", a.name}, {"sslmode", "allow"}, {"application_name", applicationName}} {
		text += fmt.Sprintf("%s='%s' ", pair[0], strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(pair[1]))
	}
	return text
}

func (s *session) logIn(l login) error {
	s.at.user, s.secret = l.user, l.password
	config, err := pgconn.ParseConfig(s.at.conninfo())
	if err != nil { // its error could quote a password
		return errors.New("the PG variables of Backstay's environment can't be read")
	}
	config.Password, config.ConnectTimeout = l.password, 2*time.Second
	// Every session spells a value in the same way, and in full.
	config.RuntimeParams = map[string]string{
		"application_name": applicationName, "search_path": "pg_catalog", "DateStyle": "ISO, MDY", "IntervalStyle": "postgres", "TimeZone": "UTC",
		"extra_float_digits": "3", "bytea_output": "hex", "xmloption": "content", "standard_conforming_strings": "on", "synchronize_seqscans": "off",
		"lock_timeout": "3s", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0", "default_transaction_read_only": "off", "jit": "off",
		"row_security": "off", // which makes it an error to see only some rows
	}
	if s.conn, err = pgconn.ConnectConfig(s.ctx, config); err != nil {
		switch refusal, refuses := errors.AsType[*pgconn.PgError](err); {
		case sqlState(err) == startingUp, !refuses && s.server.Container != nil: // its engine takes connections before it does
			return resource.ErrNotReady
		case refuses:
			return refusal
		}
		return errors.New("its server does not answer")
	}
	if err = s.confirmServer(); err != nil {
		s.close()
		return err
	}
	s.signIn()
	return nil
}

// confirmServer checks that what answers is the server that was proved. That sees this very socket, or has the container's port.
func (s *session) confirmServer() error {
	query, wanted := "SELECT inet_client_port()", ""
	if c := s.server.Container; c != nil {
		query, wanted = "SELECT inet_server_port()", fmt.Sprint(c.Port)
	} else if own, ok := s.conn.Conn().LocalAddr().(*net.TCPAddr); ok {
		wanted = fmt.Sprint(own.Port)
	}
	seen, err := s.exec(query)
	if err == nil && !slices.Equal(seen, []string{wanted}) {
		return resource.ErrElsewhere
	}
	return err
}

// connectBeside reaches the server by a database other than this one.
func (d *database) connectBeside(ctx context.Context) (*session, error) {
	if d.name != "postgres" {
		if s, err := d.connect(ctx, "postgres"); !isMissing(err) && sqlState(err) != notAllowed {
			return s, err
		}
	}
	return d.connect(ctx, "template1")
}

func (s *session) close() { _ = s.conn.Close(s.ctx) } // the server rolls back whatever is open

// Some of the server's codes for errors.
const (
	wrongPassword = "28P01"
	notAllowed    = "42501"
	startingUp    = "57P03"
	danglingKey   = "23503"
)

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func isMissing(err error) bool { return sqlState(err) == "3D000" }
