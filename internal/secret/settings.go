package secret

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// isSettings reports whether a file is data of names and values, in which a name says what its value is. In code it doesn't.
func isSettings(path string) bool {
	return slices.Contains(strings.Fields(".yaml .yml .toml .json .jsonc .json5 .ini .cfg .conf .cnf .properties .tfvars"), strings.ToLower(filepath.Ext(path)))
}

var settings = sync.OnceValue(func() (p struct{ key, secretKey, quoted, plain, variable *regexp.Regexp }) {
	p.key = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*`)
	// Only how a name ends says what it holds: passwordFile, secretName and jsonwebtoken hold no secret.
	p.secretKey = regexp.MustCompile(`(?i:passw(?:or)?d|passphrase|secret|(?:api|access|private|secret|signing|encryption|master)[_.-]?key(?:[_-]?base)?|` +
		`(?:^|[_.-]|auth|access|api)(?:token|pass|pwd|credentials?))$|[a-z\d](?:Token|Pass|Pwd|Credentials?)$`)
	p.quoted = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	// Nothing, a switch, a nested value, a package's version, or a pointer to a secret that is kept elsewhere.
	p.plain = regexp.MustCompile(`^(?:(?:""|''|(?i:true|false|null|none|read|write|inherit)|~|["']?[\^~]?\d+\.\d+\.\d+["']?|["']?\$[A-Z_]+["']?|)\s*(?:[,}\]]|\s#|$)|[{\[]|["']?(?:\$\{|\{\{))`)
	p.variable = regexp.MustCompile(`^[\s-]*"?name"?:\s*["']?([\w.-]+)`)
	return p
})

// maskSettings masks, in place, the values whose names are a secret's.
func maskSettings(lines []string) {
	var named string // in a list of variables, the name comes on the line before its value
	for i := 0; i < len(lines); i++ {
		line := strings.TrimRight(lines[i], "\r\n")
		masked, opens := maskSetting(line, named)
		lines[i], named = masked+lines[i][len(line):], ""
		if match := settings().variable.FindStringSubmatch(line); match != nil {
			named = match[1]
		}
		for depth := indentOf(line); opens != "" && i+1 < len(lines); i++ {
			next := lines[i+1]
			if opens == "|" && strings.TrimSpace(next) != "" && indentOf(next) <= depth {
				break
			} else if opens != "|" && strings.Contains(next, opens) {
				opens = ""
			}
			lines[i+1] = Masked + "\n"
		}
	}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }

// maskSetting masks one line. If a value goes on below it, opens is the quote that will end that, or | for an indented block.
func maskSetting(line, named string) (_, opens string) {
	p := settings()
	var masked strings.Builder
	for at := p.key.FindStringSubmatchIndex(line); at != nil; at = p.key.FindStringSubmatchIndex(line) {
		name := line[at[2]:at[3]]
		if name == "value" {
			name = named
		}
		masked.WriteString(line[:at[1]])
		if line = line[at[1]:]; !p.secretKey.MatchString(name) || p.plain.MatchString(line) {
			continue
		}
		masked.WriteString(Masked)
		switch quoted := p.quoted.FindString(line); {
		case (strings.HasPrefix(line, `"""`) || strings.HasPrefix(line, "'''")) && strings.Count(line, line[:3]) == 1:
			return masked.String(), line[:3]
		case len(quoted) > 2:
			line = line[len(quoted):]
		default:
			return masked.String(), "|"
		}
	}
	return masked.String() + line, ""
}
