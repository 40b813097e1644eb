package catalog

import (
	"strings"

	"backstay/internal/shell"
)

// isOwnScript reports whether the command is a project's file that only
// shares its name with a listed program, such as ./scripts/install.
func isOwnScript(c *shell.Command) bool {
	return strings.HasPrefix(c.Args[0], "./") && !among(c.Name(), "gradlew mvnw configure manage.py artisan")
}

// runFile judges a program that is started by its path.
func runFile(c *shell.Command) {
	if src, ok := c.ReadFile(c.Args[0]); ok {
		c.Script(src, c.Args...)
	}
	c.Opaque()
}
