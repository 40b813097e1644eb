package catalog

import (
	"encoding/base64"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// runWindowsShell judges PowerShell and cmd. Their quoting and expansion are
// not modelled, so it goes only by the words of each statement.
func runWindowsShell(c *shell.Command) {
	c.Opaque()
	statements := windowsStatements(c, windowsCode(c))
	downloads := false
	for _, words := range statements {
		downloads = downloads || among(strings.ToLower(words[0]), "iwr irm invoke-webrequest invoke-restmethod curl wget .downloadstring")
	}
	for _, words := range statements {
		if downloads && among(strings.ToLower(words[0]), "iex invoke-expression") {
			c.Would(effect.RunDownload, "run downloaded code that nobody has read")
		}
		windowsStatement(c, words)
	}
}

func windowsCode(c *shell.Command) string {
	for i, arg := range c.Args {
		switch arg = strings.ToLower(arg); {
		case among(arg, "-c -com* /c //c /k") && c.Arg(i+1) != "-":
			return strings.Join(c.Args[i+1:], " ")
		case among(arg, "-e -ec -enc*"):
			utf16, _ := base64.StdEncoding.DecodeString(c.Arg(i + 1)) // what doesn't decode doesn't run
			return strings.ReplaceAll(string(utf16), "\x00", "")
		case strings.HasSuffix(arg, ".ps1"):
			src, _ := c.ReadFile(c.Args[i])
			return src
		}
	}
	return c.Stdin()
}

// windowsStatements splits code into statements and their words. A word with a variable in it is a hole.
func windowsStatements(c *shell.Command, code string) (statements [][]string) {
	if c.RefuseDownload(code) {
		return nil
	}
	var (
		words []string
		word  strings.Builder
		quote rune // the rune that ends the string or comment that we are in
	)
	for _, r := range code + "\n" {
		switch {
		case quote == '\n' && r != '\n':
		case r == quote && r != '\n':
			quote = 0
		case quote == '"' || quote == '\'':
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote = r
		case r == '#' && word.Len() == 0:
			quote = '\n'
		case strings.ContainsRune(" \t\r\n;|&(){}", r):
			if text := word.String(); strings.Contains(text, "$") || strings.Count(text, "%") > 1 {
				words = append(words, c.Hole(shell.Unseen, text))
			} else if text != "" {
				words = append(words, text)
			}
			word.Reset()
			if quote = 0; !strings.ContainsRune(" \t\r", r) && words != nil {
				statements, words = append(statements, words), nil
			}
		default:
			word.WriteRune(r)
		}
	}
	return statements
}

func windowsStatement(c *shell.Command, words []string) {
	if len(words) > 2 && words[1] == "=" {
		words = words[2:]
	}
	has := func(flags string) bool {
		return slices.ContainsFunc(words[1:], func(word string) bool { return among(strings.ToLower(word), flags) })
	}
	switch name := strings.TrimSuffix(strings.ToLower(words[0]), ".exe"); {
	case has("-whatif"):
	case among(name, "remove-item ri rm rmdir rd del erase"):
		if has("-r* -fr /s* /q/s") {
			c.Do(effect.Delete, c.Hole(shell.Unseen, strings.Join(words[1:], " ")))
		}
		for _, word := range words[1:] {
			c.Mention(strings.ReplaceAll(word, `\`, "/"))
		}
	case among(name, "format format-volume clear-disk initialize-disk remove-partition diskpart"):
		c.Would(effect.MachineDestroy, "wipe a disk")
	case among(name, "stop-computer restart-computer shutdown"):
		c.Would(effect.MachineDestroy, "shut this machine down")
	case among(name, "cmd pwsh powershell git gh terraform tofu pulumi kubectl helm docker podman aws az gcloud "+
		"npm npx pnpm yarn dotnet cargo python node psql mysql redis-cli ssh backstay"):
		c.Exec(append([]string{name}, words[1:]...)...)
	}
}
