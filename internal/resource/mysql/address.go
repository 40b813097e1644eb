package mysql

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/resource/settings"
)

func schemes() []string { return []string{"mysql", "mariadb", "mysql2"} }

const usualPort = "3306"

// An address says where a client goes: to a host, to a socket, or to either if that depends on how the client was built.
type address struct {
	host, port string
	// socket is a path, or [usualSocket].
	socket     string
	user, name string
	// optionFile is one that the command names, which may have its password.
	optionFile string
}

// usualSocket stands for the path that is built into a client.
const usualSocket = "usual"

func addressOf(u *url.URL) address {
	q := u.Query()
	a := address{host: u.Hostname(), port: cmp.Or(u.Port(), usualPort), user: cmp.Or(u.User.Username(), q.Get("user")), name: strings.TrimPrefix(u.Path, "/")}
	a.optionFile = q.Get("options")
	if a.socket = cmp.Or(q.Get("socket"), q.Get("socketPath"), q.Get("unix_socket")); a.host == "" {
		a.socket = cmp.Or(a.socket, usualSocket)
	}
	return a
}

func addressAt(endpoint string) address {
	if host, port, err := net.SplitHostPort(endpoint); err == nil && !filepath.IsAbs(endpoint) {
		return address{host: host, port: port}
	}
	return address{socket: endpoint}
}

func parseLocator(locator string) address {
	u, err := url.Parse(locator)
	if err != nil {
		return address{host: strconv.Quote(locator)} // which is not on this machine, even if it was "::1"
	}
	return addressOf(u)
}

func (a address) locator() string {
	u := url.URL{Scheme: "mysql", Path: "/" + a.name}
	if a.user != "" {
		u.User = url.User(a.user)
	}
	if a.host != "" {
		u.Host = net.JoinHostPort(a.host, a.port)
	}
	q := url.Values{}
	for name, value := range map[string]string{"socket": a.socket, "options": a.optionFile} {
		if value != "" {
			q.Set(name, value)
		}
	}
	u.RawQuery = q.Encode()
	return u.String()
}

func (a address) mayBeLocal() bool { return a.host == "" || settings.IsLoopback(a.host) }

// endpoints returns each "host:port" and each existing socket that the address may mean.
func (a address) endpoints() (all []string) {
	sockets := []string{a.socket}
	if a.socket == usualSocket {
		sockets = []string{"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"}
		if runtime.GOOS == "windows" {
			a.host = "localhost"
		}
	}
	if a.host != "" {
		all = append(all, net.JoinHostPort(a.host, a.port))
	}
	return append(all, slices.DeleteFunc(sockets, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path)
	})...)
}

func isSystem(name string) bool {
	return slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, strings.ToLower(name))
}
