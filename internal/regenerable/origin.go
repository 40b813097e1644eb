package regenerable

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"backstay/internal/effect"
)

// A File is anything inside a proved folder.
type File struct {
	// Path is relative to the folder, with slashes.
	Path    string
	Mode    fs.FileMode
	Written time.Time
}

// An Origin says whose work a file is.
type Origin int

// Of the origins, only Made comes back with a rebuild.
const (
	Foreign    Origin = iota // not of a sort that the tool makes
	Edited                   // written after the tool finished with it
	Credential               // a key or password that no package came with
	InfraState               // Terraform's record of what it has deployed
	Repository               // the .git, or the like, of a nested repository
	Made                     // the tool's work

	// plausible is for a file that lies where the tool writes, but that no record vouches for.
	plausible
)

// Judge returns the origin of a file, folder or link.
func (p *Proof) Judge(f File) Origin {
	switch name := path.Base(f.Path); {
	case name == ".git" || name == ".hg" || name == ".jj" || name == ".svn":
		if !under(p.Kind.clones, f.Path) {
			return Repository
		}
	case name == ".terraform" || strings.HasSuffix(name, ".tfstate") || strings.HasSuffix(name, ".tfstate.backup"):
		if !p.Kind.downloads || p.origin(f) != Made {
			return InfraState
		}
	case name == ".DS_Store" || !f.Mode.IsRegular():
	default:
		return p.origin(f)
	}
	return Made
}

func (p *Proof) origin(f File) Origin {
	origin := plausible
	if p.Kind.makes != nil && !under(p.Kind.makes, f.Path) {
		origin = Foreign
	} else if p.Kind.origin != nil {
		origin = p.Kind.origin(p, f)
	}
	switch {
	case origin == Made || origin == plausible && p.Kind.downloads:
		return Made
	case effect.IsCredential("/"+f.Path) || strings.HasSuffix(f.Path, "-keypair.json"):
		return Credential
	case origin == plausible:
		return Made
	}
	return origin
}

// madeBy takes a file for the tool's if it is no newer than the tool's last write there.
func (f File) madeBy(finished time.Time) Origin {
	if f.Written.After(finished) {
		return Edited
	}
	return Made
}

// named takes a file for the tool's if its name fits one of patterns.
func (f File) named(patterns ...string) Origin {
	if matches(patterns, path.Base(f.Path)) {
		return Made
	}
	return Foreign
}

// Foreign returns what lies at or below start, within the proved folder, and
// is not the tool's work: files added or edited since, and nested repositories.
func (p *Proof) Foreign(start string) (paths []string, err error) {
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == p.Dir {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		switch origin := p.Judge(File{filepath.ToSlash(path[len(p.Dir)+1:]), info.Mode(), info.ModTime()}); {
		case origin == Made:
			return nil
		case origin == Repository:
			paths = append(paths, filepath.Dir(path))
			return fs.SkipDir
		case entry.IsDir():
			paths = append(paths, path)
			return fs.SkipDir
		}
		paths = append(paths, path)
		return nil
	})
	return paths, err
}
