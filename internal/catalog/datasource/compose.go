package datasource

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"backstay/internal/yamltree"
)

// A service is one of a Compose file. Most of its fields may be written in more than one form.
type service struct {
	Image       string
	Ports       []any
	Environment any
	EnvFile     any `yaml:"env_file"`
	Command     any
}

// composeServices returns the databases whose ports a project's Compose file publishes.
func composeServices(p Project, v variables) (all []*url.URL) {
	_, text := p.first("compose.yaml compose.yml docker-compose.yaml docker-compose.yml")
	var file struct{ Services map[string]service }
	if text == "" || yamltree.Unmarshal(v.expand(text), &file) != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(file.Services)) {
		all = append(all, file.Services[name].toURL(p, v))
	}
	return all
}

func engineOfImage(image string) string {
	name, _, _ := strings.Cut(path.Base(image), ":")
	return engineOf(name)
}

// IsImage reports whether a container's image is named for a database.
func IsImage(image string) bool { return engineOfImage(image) != "" }

// toURL knows the variables of the official images.
func (s service) toURL(p Project, v variables) *url.URL {
	env, c := s.variables(p, v), parts{engine: engineOfImage(s.Image), host: "127.0.0.1"}
	switch c.engine {
	case PostgreSQL:
		c.port, c.user, c.password = s.published("5432"), cmp.Or(env.value("POSTGRES_USER"), "postgres"), env.value("POSTGRES_PASSWORD")
		c.name = cmp.Or(env.value("POSTGRES_DB"), c.user)
	case MySQL:
		c.port, c.user, c.password = s.published("3306"), "root", env.value("MARIADB_ROOT_PASSWORD MYSQL_ROOT_PASSWORD")
		if user := env.value("MARIADB_USER MYSQL_USER"); user != "" && c.password == "" {
			c.user, c.password = user, env.value("MARIADB_PASSWORD MYSQL_PASSWORD")
		}
		c.name = env.value("MARIADB_DATABASE MYSQL_DATABASE")
	case Redis:
		c.port, c.password = s.published("6379"), submatch(`--requirepass\s+["']?([^\s"']+)`, strings.Join(texts(s.Command), " "))
	}
	if c.port == "" {
		return nil
	}
	return c.toURL()
}

func texts(value any) (all []string) {
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		all = append(all, fmt.Sprint(item))
	}
	return all
}

func (s service) variables(p Project, v variables) variables {
	own := map[string]string{}
	if pairs, ok := s.Environment.(map[string]any); ok {
		for name, value := range pairs {
			own[name] = cmp.Or(strings.Join(texts(value), ""), v.value(name))
		}
	} else {
		for _, pair := range texts(s.Environment) {
			name, value, _ := strings.Cut(pair, "=")
			own[name] = cmp.Or(value, v.value(name))
		}
	}
	env := variables{layers: []layer{{values: own}}}
	for _, file := range slices.Backward(texts(s.EnvFile)) {
		env.layers = append(env.layers, layer{values: p.dotenv(p.ReadFile(file))})
	}
	return env
}

// published returns the port of this machine that leads to one of the container's, or "".
func (s service) published(target string) string {
	for _, port := range s.Ports {
		if long, ok := port.(map[string]any); ok {
			port = fmt.Sprint(long["published"], ":", long["target"])
		}
		if published := submatch(`(\d+):`+target+`(?:/tcp)?$`, fmt.Sprint(port)); published != "" {
			return published
		}
	}
	return ""
}
