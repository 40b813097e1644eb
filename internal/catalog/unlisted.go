package catalog

import (
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// unlisted judges a program that the catalog doesn't have. It may be a wrapper
// that we don't know, so a listed program among its arguments is judged too: in
// full after "--", and elsewhere for what it would destroy on another system.
func unlisted(c *shell.Command) {
	if !c.Local() && len(c.Args) == 2 && among(c.Arg(1), "--version -version version") {
		return
	}
	c.Opaque()
	if i := slices.Index(c.Args, "--"); i > 0 && lookup(c.Arg(i+1)) != nil {
		c.Exec(c.Args[i+1:]...)
		return
	}
	const mostOwnArguments = 8
	for i := 1; i < min(len(c.Args)-1, mostOwnArguments); i++ {
		if lookupIn(c.Args[i], databases, containers, clusters, infrastructure, clouds) != nil {
			c.Only(effect.RemoteDestroy).Exec(c.Args[i:]...)
			return
		}
	}
}

// unseenProgram judges a program whose name is in a variable that we can't
// see. Such a variable is usually named after what it holds, as $KUBECTL is.
func unseenProgram(c *shell.Command) {
	unlisted(c)
	name := strings.ToLower(strings.TrimPrefix(c.Show(c.Name()), "$"))
	for _, suffix := range []string{"_bin", "_cmd", "_path"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if name == "shell" {
		name = "sh"
	}
	if lookup(name) != nil {
		c.Exec(append([]string{name}, c.Args[1:]...)...)
	}
}
