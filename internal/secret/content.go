package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaskLines returns each line of a file with its secrets hidden. In a key, an env file or a file that is known to hold
// credentials, that is all but the names of variables. A file of settings loses the values that are named as secrets.
// Other text loses only what can't be mistaken, so that code stays readable.
func MaskLines(path, content string, credentials bool) []string {
	lines := slices.Collect(strings.Lines(content))
	env := readEnv(lines)
	whole := credentials || env.hasSecret && !env.hasOtherText
	if !whole && isSettings(path) {
		lines = slices.Collect(strings.Lines(maskManifests(content)))
		maskSettings(lines)
	}
	inKey := false
	for i, line := range lines {
		inKey = inKey && !strings.Contains(line, "-----END")
		name, assigns := env.names[i]
		switch {
		case strings.TrimSpace(line) == "":
		case whole && assigns && !inKey:
			lines[i] = name + "=" + Masked + "\n"
		case whole || inKey:
			lines[i] = Masked + "\n"
		case !keyStart().MatchString(line):
			lines[i] = maskShapes(line, unmistakable)
		}
		inKey = inKey || keyStart().MatchString(line)
	}
	return lines
}

var (
	keyStart   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*$`) })
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\x{feff}?\s*(?:export )?[A-Za-z_]\w*)=([^=\s].*)`) })
)

// An envFile is what some lines are if they are read as NAME=value.
type envFile struct {
	// names has, by line, what stands before the equals sign.
	names                   map[int]string
	hasSecret, hasOtherText bool
}

func readEnv(lines []string) envFile {
	env := envFile{names: map[int]string{}}
	var open string // the quote of a value that goes on in the next line
	for i, line := range lines {
		line = strings.TrimRight(line, " \t\r\n")
		bare := strings.TrimLeft(line, "\ufeff \t")
		if open != "" {
			if quotes(line, open) > 0 {
				open = ""
			}
		} else if match := assignment().FindStringSubmatch(line); match != nil {
			name, value := match[1], match[2]
			env.names[i], env.hasSecret = name, env.hasSecret || IsVariable(name, value) || maskShapes(value, unmistakable) != value
			if first := value[:1]; strings.ContainsAny(first, "\"'`") && quotes(value, first) == 1 {
				open = first
			}
		} else if bare != "" && bare[0] != '#' && !strings.HasSuffix(bare, "=") {
			env.hasOtherText = true
		}
	}
	return env
}

// quotes counts those that are not escaped.
func quotes(text, quote string) int {
	return strings.Count(text, quote) - strings.Count(text, `\`+quote)
}
