// Package settings finds the databases that a project names.
package settings

import (
	"bytes"
	"cmp"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/catalog/datasource"
	"backstay/internal/effect"
	"backstay/internal/resource"
)

// URLs returns those that a project's environment and settings have for any of some engines. They may hold passwords.
// The path of a SQLite file is absolute.
func URLs(p resource.Project, engines ...string) (found []*url.URL) {
	env := map[string]string{}
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	for _, dir := range p.Dirs {
		for _, u := range (datasource.Project{Env: env, ReadFile: readerOf(dir)}).All() {
			if u.Scheme == datasource.SQLite && !filepath.IsAbs(u.Path) {
				u.Path = filepath.Join(dir, u.Path)
			}
			if slices.Contains(engines, u.Scheme) {
				found = append(found, u)
			}
		}
	}
	return found
}

// readerOf reads each of a folder's files once. It passes over a named pipe, through which some password managers serve .env.
func readerOf(dir string) func(name string) string {
	const largest = 1 << 20
	texts := map[string]string{}
	var names []string
	if folder, err := os.Open(dir); err == nil {
		names, _ = folder.Readdirnames(0) // most projects have few of the files, and one listing shows that
		_ = folder.Close()
	}
	return func(name string) string {
		first, _, _ := strings.Cut(path.Clean(name), "/")
		if _, read := texts[name]; !read && (first == ".." || slices.Contains(names, first)) {
			var data []byte
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && info.Size() <= largest {
				data, _ = os.ReadFile(filepath.Join(dir, name)) // a file that can't be read names nothing
			}
			texts[name] = string(bytes.TrimPrefix(data, []byte("\uFEFF")))
		}
		return texts[name]
	}
}

// IsLoopback reports whether a host's name can only mean this machine. What listens there may still be a tunnel.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// AddressIn returns where the server of a locator listens: "host:port", a socket's path, or "" for its usual socket.
func AddressIn(locator string) string {
	u, err := url.Parse(locator)
	if err != nil {
		return ""
	}
	q := u.Query()
	host := cmp.Or(q.Get("host"), u.Hostname())
	port := cmp.Or(q.Get("port"), u.Port(), map[string]string{datasource.PostgreSQL: "5432", datasource.MySQL: "3306", datasource.Redis: "6379"}[u.Scheme])
	switch {
	case q.Has("socket"), host == "":
		return q.Get("socket")
	case filepath.IsAbs(host):
		return filepath.Join(host, ".s.PGSQL."+port)
	}
	return net.JoinHostPort(host, port)
}

// NameIn returns the name of a locator's database.
func NameIn(locator string) string {
	if u, err := url.Parse(locator); err == nil {
		return strings.TrimPrefix(u.Path, "/")
	}
	return locator
}

// Names reports whether a person means a locator by a URL, in any of its spellings, or by the path of its file or of a folder above that.
func Names(given, locator string) bool {
	u, own := datasource.ParseURL(given), datasource.ParseURL(locator)
	if u == nil || own == nil {
		return filepath.IsAbs(given) && effect.Inside(locator, given)
	}
	place := func(u *url.URL) string {
		address := AddressIn(u.String())
		if host, port, err := net.SplitHostPort(address); err == nil && IsLoopback(host) {
			return port
		}
		return address
	}
	return u.Scheme == own.Scheme && place(u) == place(own) && (u.Path == own.Path || u.Scheme == datasource.Redis && u.Host != "")
}
