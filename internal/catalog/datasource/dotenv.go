package datasource

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/joho/godotenv"
)

// dotenv returns the variables in the text of a .env file. Most loaders pass over a line that they can't read, and so does this.
func (p Project) dotenv(text string) map[string]string {
	const quoted = `(?s:"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*(?:#.*)?$`
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) // as Node's dotenv does
	values, left := map[string]string{}, newAllowance(p.Overrun)
	for _, match := range pattern(`(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*[=:][ \t]*(?:`+quoted+`|.*)`).FindAllStringSubmatch(text, -1) {
		if parts, ok := partsOf(match[0], match[1]); ok {
			for i := 1; i < len(parts); i += 2 {
				parts[i] = left.spend(values[parts[i]])
			}
			values[match[1]] = strings.Join(parts, "")
		}
	}
	return values
}

// partsOf returns the value that a statement gives to a name, as text and the names of variables by turns.
// The library would fill those in at any size, so it is given a mark for each.
func partsOf(statement, name string) (parts []string, ok bool) {
	mark := rand.Text()
	var marks strings.Builder
	for _, reference := range pattern(`\$\{?([A-Z0-9_]+)`).FindAllStringSubmatch(statement, -1) {
		fmt.Fprintf(&marks, "%[1]s=%[2]s%[1]s%[2]s\n", reference[1], mark)
	}
	values, err := godotenv.Unmarshal(marks.String() + statement) // its error could quote a secret
	return strings.Split(values[name], mark), err == nil
}
