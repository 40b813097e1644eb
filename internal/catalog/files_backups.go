package catalog

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// replaceName records that a new file takes a name. A symlink there is lost itself, and is not written through.
func replaceName(c *shell.Command, name string) {
	if isSymlink(c, name) {
		c.Do(effect.Delete, name)
	} else {
		c.Do(effect.Overwrite, name)
	}
}

// A backup is how GNU's tools keep a file that they replace. The zero value keeps none.
type backup struct{ control, suffix string }

// backupBy reads the options of a program that keeps backups if it has one of flags.
func backupBy(c *shell.Command, a args, flags, controlFlags, suffixFlags string) backup {
	if !a.has(flags) {
		return backup{}
	}
	return backup{
		control: cmp.Or(a.value(controlFlags), c.Getenv("VERSION_CONTROL"), "existing"),
		suffix:  cmp.Or(a.value(suffixFlags), c.Getenv("SIMPLE_BACKUP_SUFFIX"), "~"),
	}
}

// keep records the backup of name.
func (b backup) keep(c *shell.Command, name string) {
	if b.control == "" {
		return
	}
	number := 0
	if !among(b.control, "s* ne*") { // simple, or never numbered
		number = lastBackup(c, name)
	}
	if number == 0 && !among(b.control, "nu* t") {
		replaceName(c, name+b.suffix)
	} else {
		c.Do(effect.Create, name+".~"+strconv.Itoa(number+1)+"~")
	}
}

// lastBackup returns the highest N of the files called name.~N~.
func lastBackup(c *shell.Command, name string) (last int) {
	dir, base := path.Split(name)
	entries, _ := c.ReadDir(cmp.Or(dir, ".")) // what can't be listed has none
	c.Spend(len(entries) >> 5)
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), base+".~"); ok {
			number, _ := strconv.Atoi(strings.TrimSuffix(rest, "~")) // anything else counts as 0
			last = max(last, number)
		}
	}
	return last
}
