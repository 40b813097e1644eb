package catalog

import (
	"fmt"

	"backstay/internal/catalog/datasource"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

// This file gives a project's settings as a command would find them.

var errTooManyReferences = fmt.Errorf("the references in one of this project's .env or settings files come to over %d MiB, so its database can't be told; "+
	"look for a variable that repeats another many times", datasource.MaxReferenced>>20)

// A carrier with one of these keys gives its command the variables of a file, or some that we can't see.
const envFile, unseenSettings = "env-file", "unseen-settings"

// withEnvFiles returns a view of c that has loaded some .env files.
func withEnvFiles(c *shell.Command, files []string) *shell.Command {
	for _, file := range files {
		c, _ = c.Inside(envFile, c.Resolve(file))
	}
	return c
}

func projectFolder(c *shell.Command) *shell.Command {
	c, _ = findUpwards(c, ".env package.json manage.py pyproject.toml alembic.ini Gemfile composer.json mix.exs go.mod Cargo.toml pom.xml")
	return c
}

// A project reads each of its files once.
type project struct {
	datasource.Project
	folder *shell.Command
	texts  map[string]string
	// unread has the files that were missing, or could not be read.
	unread []string
}

func projectOf(c *shell.Command) *project {
	p := &project{folder: projectFolder(c), texts: map[string]string{}}
	p.Project = datasource.Project{Getenv: c.Getenv, ReadFile: p.read, Overrun: func() { c.Refuse(errTooManyReferences) }}
	for _, key := range c.Carriers(envFile) {
		p.Loaded = append(p.Loaded, effect.Relative(key[0], p.folder.Dir()))
	}
	return p
}

func (p *project) read(name string) string {
	if _, known := p.texts[name]; !known {
		var ok bool
		if p.texts[name], ok = p.folder.ReadFile(name); !ok {
			p.unread = append(p.unread, name)
		}
	}
	return p.texts[name]
}

// hasSeenAll reports whether the command has no settings but those that were read so far.
// A password manager may serve .env through a named pipe, whereas a folder of that name is a virtual environment.
func (p *project) hasSeenAll() bool {
	c := p.folder
	for _, name := range p.unread {
		if !shell.Known(name) || c.Exists(name) && !c.IsDir(name) {
			return false
		}
	}
	return c.KnowsExports() && c.Carriers(unseenSettings) == nil
}
