package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/goccy/go-yaml/ast"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"backstay/internal/evidence"
	"backstay/internal/policy"
	"backstay/internal/shell"
)

// ProjectFile is the name of a project's own rules, at the top of its workspace.
const ProjectFile = ".backstay.yaml"

const maxProjectSize = 64 << 10

// LoadProject reads a workspace's deny and hold rules, or returns nil if it has no file. Anyone may have written that file.
func LoadProject(workspace, home string) (rules *policy.Rules, ignoredAllows int, err error) {
	p, err := readProject(workspace, home)
	if err != nil || !p.exists {
		return nil, 0, err
	}
	kept := slices.DeleteFunc(p.rules, func(r policy.Rule) bool { return r.Action == policy.Run })
	return policy.NewRules(kept...), len(p.rules) - len(kept), nil
}

// A project is all that a project's file says.
type project struct {
	exists bool
	rules  []policy.Rule
	disk   Disk
}

func readProject(workspace, home string) (p project, err error) {
	file := ruleFile{path: filepath.Join(workspace, ProjectFile), home: home, folder: workspace}
	if _, err := os.Lstat(file.path); workspace == "" || evidence.IsAbsent(err) {
		return p, nil
	}
	text, err := readUntrusted(workspace, ProjectFile)
	if err != nil {
		return p, fmt.Errorf("%s can't be read: %w", file.path, err)
	}
	p.exists = true
	err = readDocument(file.path, text, keys{"rules": file.rules(&p.rules), "disk": p.disk.keys().read})
	return p, err
}

// readUntrusted follows no link out of folder, as an error would quote the file that it led to, and waits for no pipe.
func readUntrusted(folder, name string) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return readAtMost(file, maxProjectSize)
}

// A ruleFile is what the rules in one file are read against. Only a project's has a folder.
type ruleFile struct{ path, home, folder string }

func (f ruleFile) rules(into *[]policy.Rule) reader {
	return each(func(node ast.Node) error {
		rule, err := f.rule(node)
		*into = append(*into, rule)
		return err
	})
}

func (f ruleFile) rule(node ast.Node) (policy.Rule, error) {
	rule := policy.Rule{Name: fmt.Sprintf("%s:%d", f.path, node.GetToken().Position.Line)}
	action := func(route policy.Route) reader {
		return func(value ast.Node) error {
			if rule.Action != 0 {
				return mistake(value, "a rule has only one of deny, hold and allow; start another with a dash")
			}
			rule.Action = route
			return command(&rule.Words, f.home)(value)
		}
	}
	err := keys{
		"deny": action(policy.Deny), "hold": action(policy.Hold), "allow": action(policy.Run),
		"paths": f.places(&rule.Paths), "cwd": f.places(&rule.Cwd),
		"reason": plain(&rule.Reason), "consequence": parsed(&rule.Class, parseClass),
	}.read(node)
	if err != nil {
		return rule, err
	}
	if problem := problemWith(rule); problem != "" {
		return rule, mistake(node, "%s", problem)
	}
	if isAny(rule.Words[0]) {
		rule.Words = nil
	}
	return rule, nil
}

func isAny(program string) bool { return strings.EqualFold(program, "any") }

func problemWith(rule policy.Rule) string {
	if rule.Action == 0 {
		return "a rule needs one of deny, hold and allow"
	}
	allow, program := rule.Action == policy.Run, rule.Words[0]
	switch further := slices.Index(rule.Words, policy.AnyFurther); {
	case slices.ContainsFunc(slices.Concat(rule.Words, rule.Paths, rule.Cwd), looksPasted):
		return "this rule has a no-break space, a curly quote, a long dash or a full-width letter, and so would not match; type it again"
	case allow && (isAny(program) || strings.Contains(program, "*")):
		return "an allow rule must name its program"
	case isAny(program) && (len(rule.Words) > 1 || len(rule.Paths) == 0):
		return "any stands alone, and needs paths"
	case strings.Contains(program, " ") && !filepath.IsAbs(program):
		return fmt.Sprintf("%q is taken as one program's name; a list has one word in each item, and one rule has one command", program)
	case strings.HasSuffix(program, ".") && strings.Trim(program, ".") != "":
		return fmt.Sprintf("%q ends in a full stop, and so would not match", program)
	case strings.Contains(program, "="):
		return "a rule starts with a program, not a variable"
	case further == 0 || further > 0 && further < len(rule.Words)-1:
		return "... can only be the last word"
	case !allow && rule.Class != "":
		return "only an allow rule has a consequence"
	}
	return ""
}

// looksPasted finds what a word processor or a web page puts in place of ASCII. In the middle of a name, a dash or an apostrophe may be meant.
func looksPasted(word string) bool {
	return strings.IndexAny(word, "‐‑–—−‘’“”") == 0 || strings.ContainsFunc(word, func(r rune) bool {
		return r > unicode.MaxASCII && unicode.IsSpace(r) || r == '\u200b' || 'Ａ' <= r && r <= 'ｚ'
	})
}

func parseClass(text string) (policy.Class, error) {
	class := policy.Class(strings.ToLower(text))
	if !class.Valid() {
		return "", fmt.Errorf("the consequence %q is not reversible, recoverable or irreversible", text)
	}
	return class, nil
}

// command reads a program and its arguments, from a list or from a line.
func command(into *[]string, home string) reader {
	return func(node ast.Node) (err error) {
		if node.Type() == ast.SequenceType {
			err = each(argument(into))(node)
			for i, word := range *into {
				(*into)[i] = expandHome(word, home)
			}
		} else {
			err = parsed(into, func(line string) ([]string, error) { return splitWords(line, home) })(node)
		}
		if err == nil && (len(*into) == 0 || (*into)[0] == "") {
			return mistake(node, "expected a command")
		}
		return err
	}
}

// splitWords refuses all of the shell but its quotes and ~: the rest would silently match nothing.
func splitWords(line, home string) (words []string, err error) {
	if strings.Contains(line, "\n") {
		return nil, errors.New("a command takes one line")
	}
	if !strings.ContainsFunc(line, isSpecial) { // as most are, and the parser is slow to set up
		return strings.Fields(line), nil
	}
	settings := &expand.Config{Env: expand.ListEnviron("HOME="+home, "USERPROFILE="+home)}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil || !isLiteral(word.Parts) {
			return nil, fmt.Errorf("%.80q is not one command in plain words; put quotes around any | ; & < > ( $ or {a,b}", line)
		}
		fields, err := expand.Fields(settings, word)
		if err != nil {
			return nil, err
		}
		words = append(words, fields...)
	}
	return words, nil
}

func isSpecial(r rune) bool { return r < ' ' || r > 'z' || strings.ContainsRune("!\"#$&'();<>[\\`", r) }

func isLiteral(parts []syntax.WordPart) bool {
	word := &syntax.Word{Parts: parts}
	if shell.Braces(word) > shell.MaxBraces {
		return false
	}
	syntax.SplitBraces(word)
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			return false
		case *syntax.DblQuoted:
			return slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool { _, ok := inner.(*syntax.Lit); return !ok })
		}
		return true
	})
}

// places reads one path pattern or a list of them. None at all is refused, as it would widen the rule.
func (f ruleFile) places(into *[]string) reader {
	return func(node ast.Node) error {
		items := oneOrMany(node)
		if len(items) == 0 || isBlank(node) {
			return mistake(node, "expected a path")
		}
		for _, item := range items {
			var spellings []string
			if isNull(item) && item.GetToken().Value != "~" {
				return mistake(item, "expected a path")
			} else if err := scalar(item, &spellings, f.place); err != nil {
				return err
			}
			*into = append(*into, spellings...)
		}
		return nil
	}
}

// place makes a pattern absolute. Arguments are matched as they are spelled and effects
// with their symlinks resolved, so it returns both spellings where they differ.
func (f ruleFile) place(text string) ([]string, error) {
	text = filepath.ToSlash(strings.TrimSpace(text))
	pattern := filepath.ToSlash(expandHome(text, f.home))
	_, err := path.Match(text, "")
	if err != nil || pattern == "" || len(text) > 1024 || strings.ContainsAny(pattern[:1], "!~%") || strings.ContainsAny(text, "${\n") || strings.Contains(text, ", ") {
		return nil, fmt.Errorf("%.80q is not one path pattern, such as .env, '*.pem' or ~/work/secrets", text)
	}
	if !path.IsAbs(pattern) && !filepath.IsAbs(pattern) {
		first, _, nested := strings.Cut(strings.TrimSuffix(pattern, "/"), "/")
		dotted := first == "." || first == ".."
		if dotted && f.folder == "" {
			return nil, fmt.Errorf("%q is relative to nothing here; start it with / or ~/", text)
		}
		if first != "**" && !dotted && (!nested || f.folder == "") {
			pattern = "**/" + pattern
		}
		pattern = filepath.ToSlash(f.folder) + "/" + pattern
	}
	pattern = strings.TrimSuffix(path.Clean(pattern), "/**") + "/"
	if n := strings.Count(pattern, "**"); n > 1 || n != strings.Count(pattern, "/**/") {
		return nil, fmt.Errorf("in %q, ** must stand alone between slashes, and only once in a pattern that starts with / or ~/", text)
	}
	pattern = path.Clean(pattern)
	return slices.Compact([]string{pattern, filepath.ToSlash(evidence.Canonical(pattern))}), nil
}
