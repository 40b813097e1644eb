package shell

import (
	"cmp"
	"runtime"
	"strings"
	"unicode"
)

// On Windows a POSIX line runs in Git's bash, which has its own names for Windows's paths.
const onWindows = runtime.GOOS == "windows"

// windowsVariables adds what that bash adds to Windows's variables.
func windowsVariables(env map[string]string) {
	for name, value := range env {
		if upper := strings.ToUpper(name); upper == "PATH" || upper == "TEMP" || upper == "TMP" {
			env[upper] = value
		}
	}
	if home := cmp.Or(env["HOME"], env["USERPROFILE"]); home != "" {
		env["HOME"] = home
	}
}

// windowsPath returns word with its drive, if it is not relative. It returns false for one that can't
// be placed: /usr lies wherever Git is installed, and D:notes wherever the process last was on D.
func windowsPath(word, dir, temp string) (_ string, placed bool) {
	isDrive := func(s string) bool { return len(s) == 1 && unicode.IsLetter(rune(s[0])) }
	hasDrive := func(s string) bool { return len(s) > 1 && s[1] == ':' && isDrive(s[:1]) }
	path := strings.ReplaceAll(word, `\`, "/")
	if rest, ok := strings.CutPrefix(path, "//?/"); ok && hasDrive(rest) {
		path = rest
	}
	top, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch {
	case hasDrive(path):
		return strings.ToUpper(path[:1]) + path[1:], strings.HasPrefix(path[2:], "/")
	case !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || isSink(word):
		return path, true
	case word[0] == '\\' || path == "/":
		return dir[:min(len(dir), 2)] + path, hasDrive(dir)
	case isDrive(top):
		return strings.ToUpper(top) + ":/" + rest, true
	case top == "tmp":
		return temp + "/" + rest, temp != ""
	}
	return word, false
}
