package redis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
	"backstay/internal/resource/settings"
)

const clientName = "backstay"

const usualPort = "6379"

func schemes() []string { return []string{"redis", "valkey"} }

// addressOf returns "host:port" or, for a URL with no host, its socket.
func addressOf(u *url.URL) string {
	if u.Host == "" {
		return u.Path
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort))
}

func locatorAt(address string) string {
	if filepath.IsAbs(address) {
		return (&url.URL{Scheme: "redis", Path: address}).String()
	}
	return "redis://" + address
}

// A session is one connection. It lasts no longer than its context.
type session struct {
	redis.Conn
	// info is what INFO said when it began, and dir is the server's folder.
	info    map[string]string
	dir     string
	modules []string
	close   func()
}

// reach proves that the server is on this machine, and returns its "host:port" or its socket.
func (r *server) reach(ctx context.Context) (_ local.Server, address string, err error) {
	u, err := url.Parse(r.locator)
	if err != nil || u.Host != "" && !settings.IsLoopback(u.Hostname()) {
		return local.Server{}, "", resource.ErrElsewhere
	} else if inside := local.InsideOf(r.locator); inside != nil {
		return inside.Prove(ctx, effect.Redis, u.Port(), r.project)
	}
	found, err := local.Prove(ctx, effect.Redis, addressOf(u), r.project)
	return found, addressOf(u), err
}

// connect sends no password to a server that is not proved to be on this machine.
func (r *server) connect(ctx context.Context) (*session, error) {
	found, address, err := r.reach(ctx)
	if err != nil {
		return nil, err
	}
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	socket, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = socket.Close() } // the server drops whatever is unfinished
	stop := context.AfterFunc(ctx, hangUp)
	s := &session{Conn: redis.NewConn(socket, 10*time.Second, 10*time.Second), close: func() {
		stop()
		hangUp()
	}}
	if err := s.greet(r.logins(ctx, address, found.Container)); err != nil {
		s.close()
		return nil, err
	}
	if found.Container != nil { // they all have the same folder and port inside
		_, s.info["tcp_port"], _ = net.SplitHostPort(address) // a published port has that form
	}
	return s, nil
}

type login struct{ user, password string }

// logins returns those that the project and the user have for the server. The command's own come last, since they are gone by the time of an undo.
func (r *server) logins(ctx context.Context, address string, c *local.Container) (all []login) {
	_, port, _ := net.SplitHostPort(address) // a socket has none
	add := func(user, password string) {
		if l := (login{cmp.Or(user, "default"), password}); password != "" && !slices.Contains(all, l) {
			all = append(all, l)
		}
	}
	for _, u := range settings.URLs(r.project, schemes()...) {
		if password, _ := u.User.Password(); addressOf(u) == address || settings.IsLoopback(u.Hostname()) && (port == "" || port == cmp.Or(u.Port(), usualPort)) {
			add(u.User.Username(), cmp.Or(password, u.Query().Get("password")))
		}
	}
	if c != nil {
		env, _ := c.Env(ctx) // the other logins may do
		add("", cmp.Or(env["REDIS_PASSWORD"], env["VALKEY_PASSWORD"], env["REDISCLI_AUTH"]))
	}
	var user string
	if u, err := url.Parse(r.locator); err == nil {
		user = u.User.Username()
	}
	for _, password := range []string{r.project.Passwords[r.locator], r.project.Getenv("REDISCLI_AUTH"), r.project.Getenv("VALKEYCLI_AUTH")} {
		add(user, password)
	}
	return all
}

// greet goes on as the default user if no login is taken, since the server may need none.
func (s *session) greet(logins []login) error {
	for _, l := range logins {
		if _, err := s.Do("AUTH", l.user, l.password); err == nil { // its error could quote them
			break
		}
	}
	if _, err := s.Do("CLIENT", "SETNAME", clientName); err != nil && strings.HasPrefix(err.Error(), "NOAUTH") {
		return resource.NeedsPassword("the server needs its password; run Backstay with REDISCLI_AUTH set to it, or add it to the project's .env")
	} else if err != nil {
		return err
	}
	_, _ = s.Do(signIn) // where that is forbidden, it counts as a visitor
	info, err := redis.String(s.Do("INFO"))
	lines := strings.Split(info, "\r\n")
	s.info = pairs(lines, ":")
	for _, line := range lines {
		if module, ok := strings.CutPrefix(line, "module:"); ok {
			s.modules = append(s.modules, pairs(strings.Split(module, ","), "=")["name"])
		}
	}
	config, _ := redis.StringMap(s.Do("CONFIG", "GET", "dir")) // where that is forbidden, the port alone tells it from others
	s.dir = config["dir"]
	return err
}

func pairs(items []string, separator string) map[string]string {
	values := map[string]string{}
	for _, item := range items {
		name, value, _ := strings.Cut(item, separator)
		values[name] = value
	}
	return values
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // what the server doesn't report counts as none
	return n
}

func (s *session) version() int64 {
	major, _, _ := strings.Cut(s.info["redis_version"], ".")
	return number(major)
}

// vet fails for a server that an undo could not bring back in full, or from which a change would reach further.
func (s *session) vet() error {
	const largest = 256e6
	switch {
	case s.version() < 6:
		return errors.New("it is older than Redis 6")
	case number(s.info["used_memory"]) > largest:
		return errors.New("it is larger than 256 MB")
	case s.info["role"] != "master" || s.info["connected_slaves"] != "0" || s.info["cluster_enabled"] != "0":
		return errors.New("it is replicated, or part of a cluster")
	}
	for _, module := range s.modules {
		switch module {
		case "lua", "vectorset", "ReJSON", "json", "bf", "timeseries": // which come with the server, and keep their data in keys
		case "search":
			if indexes, err := redis.Values(s.Do("FT._LIST")); err != nil || len(indexes) > 0 {
				return errors.New("it has search indexes")
			}
		default:
			return errors.New("it has the module " + module)
		}
	}
	return nil
}
