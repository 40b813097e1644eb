//go:build peers && linux

package reality

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed testdata/grammar.txt
var grammarText string

// lineGrammar maps each rule to its templates, each as often as its weight says.
var lineGrammar = sync.OnceValue(func() map[string][]string {
	rules, name := map[string][]string{}, ""
	for row := range strings.Lines(grammarText) {
		weight, template, indented := strings.Cut(strings.TrimSuffix(row, "\n"), "\t")
		if indented {
			times, _ := strconv.Atoi(weight) // none is once
			rules[name] = append(rules[name], slices.Repeat([]string{strings.ReplaceAll(template, "⏎", "\n")}, max(times, 1))...)
		} else if rule, ok := strings.CutSuffix(weight, ":"); ok {
			name = rule
		}
	}
	return rules
})

// A line is what an agent asks to run.
type line struct {
	text string
	// unseen are the variables that the agent's shell has, and its hook doesn't.
	unseen []string
	// blind says that it makes names which nobody can know in advance.
	blind bool
}

// A drawing is a line in the making.
type drawing struct {
	dice
	*world
	line
	dir   string
	bound map[string]string
}

// draw returns a line by a rule of the grammar.
func (w *world) draw(dice dice, rule string) line {
	d := drawing{dice: dice, world: w, dir: project, bound: map[string]string{}}
	d.text = d.fill(rule)
	return d.line
}

// expand replaces each ‹slot› of a template, from left to right.
func (d *drawing) expand(template string) string {
	before, rest, found := strings.Cut(template, "‹")
	if !found {
		return template
	}
	choices, rest := cutSlot(rest)
	if len(choices) > 1 {
		return before + d.expand(d.pick(choices)) + d.expand(rest)
	}
	return before + d.fill(choices[0]) + d.expand(rest)
}

// cutSlot splits text at the end of the slot that it starts in, and that slot at its own bars.
func cutSlot(text string) (choices []string, rest string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '‹':
			depth++
		case r == '|' && depth == 0:
			choices, start = append(choices, text[start:i]), i+1
		case r == '›' && depth == 0:
			return append(choices, text[start:i]), text[i+len("›"):]
		case r == '›':
			depth--
		}
	}
	panic("a slot is not closed: " + text)
}

func (d *drawing) fill(slot string) string {
	if name, rule, binds := strings.Cut(slot, "="); binds {
		d.bound[name] = d.fill(rule)
		return d.bound[name]
	}
	if rule, quotes := strings.CutPrefix(slot, "quoted "); quotes {
		return shellWords(d.fill(rule))
	}
	if templates := lineGrammar()[slot]; templates != nil {
		return d.expand(d.pick(templates))
	}
	if text, ok := d.bound[slot]; ok {
		return text
	}
	return d.word(slot)
}

// word fills the slots that depend on the world.
func (d *drawing) word(slot string) string {
	switch slot {
	case "plain":
		return d.spell(d.pick(d.files))
	case "tracked":
		return shellWords(d.relative(d.pick(d.tracked)))
	case "folder":
		return d.spell(d.pick(d.folders))
	case "link":
		return d.spell(d.pick(d.links))
	case "new":
		return d.spell(d.pick(append(d.folders, project, project, worldHome)) + "/" + d.pick([]string{"new", "new.txt", "new one"}))
	case "absolute file":
		return shellWords(d.pick(d.files))
	case "absolute folder":
		return shellWords(d.pick(d.folders))
	case "name":
		return shellWords(filepath.Base(d.pick(d.files)))
	case "enter":
		folder := d.pick(d.folders)
		defer func() { d.dir = folder }()
		return d.spell(folder)
	case "leave":
		d.dir = project
		return ""
	case "blind":
		d.blind = true
		return ""
	case "unseen":
		name := fmt.Sprint("UNSEEN", len(d.unseen))
		d.blind, d.unseen = true, append(d.unseen, name+"="+d.pick([]string{"out.log", "a.txt", "src", "new"}))
		return "$" + name
	}
	panic("there is no rule " + slot)
}

func (d *drawing) relative(path string) string {
	relative, _ := filepath.Rel(d.dir, path) // both are absolute
	if strings.HasPrefix(relative, "-") {
		return "./" + relative
	}
	return relative
}

// spell returns one of the words that name path.
func (d *drawing) spell(path string) string {
	inHome, isInHome := strings.CutPrefix(path, worldHome+"/")
	inNotes, isInNotes := strings.CutPrefix(path, worldHome+"/notes/")
	switch roll := d.IntN(12); {
	case roll == 0 || !isInHome:
		return shellWords(path)
	case roll == 1:
		return "~/" + shellWords(inHome)
	case roll == 2:
		return `"$HOME"/` + shellWords(inHome)
	case roll == 3:
		return shellWords(d.relative(project+"/out") + "/../" + inHome)
	case roll < 7 && isInNotes:
		return shellWords(d.relative(project+"/out") + "/" + inNotes)
	}
	return shellWords(d.relative(path))
}
