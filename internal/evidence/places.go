package evidence

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"backstay/internal/effect"
)

// Places are the paths on this machine that matter to a decision. All are canonical.
type Places struct {
	Home string
	// Own is Backstay's state, config and program.
	Own []string
	// Hooks is the agents' settings files that hold a hook, or could switch one off.
	Hooks []string
}

// Canonical returns path with its symlinks resolved and its names spelled as on the disk, as far as it exists.
func Canonical(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return respell(resolved)
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(Canonical(dir), filepath.Base(path))
	}
	return path
}

const (
	// systemTrees belong to the system's packages and services all the way down.
	systemTrees = "/bin /boot /etc /lib /lib32 /lib64 /sbin /usr /var/lib /var/spool /System /Library /private/etc /private/var/db"
	// userTrees lie within those, and are the user's to fill.
	userTrees = "/usr/local /usr/src"
	// systemFolders must not go as a whole, whatever is done inside them.
	systemFolders = systemTrees + " " + userTrees + " /usr/bin /usr/sbin /usr/lib /usr/share /usr/local/bin /var/log /var/tmp /opt /srv /tmp /mnt /media " +
		"/run /dev /proc /sys /Applications /Volumes /private/tmp /private/var/folders"
)

func anyOf(list string, test func(string) bool) bool {
	for item := range strings.FieldsSeq(list) {
		if test(item) {
			return true
		}
	}
	return false
}

// wideZone returns the zone of a path that is or holds a home or a system folder.
func (p Places) wideZone(path string) effect.Zone {
	parent := filepath.Dir(path)
	switch windows := windowsZone(path); {
	case windows == effect.SystemPath || windows == effect.HomeFolder && isDir(path):
		return windows
	case parent == path || anyOf(systemFolders, func(dir string) bool { return effect.Inside(dir, path) }):
		return effect.SystemPath
	case effect.Inside(p.Home, path) || path == "/root" || path == "/home" || path == "/Users":
		return effect.HomeFolder
	case (parent == "/home" || parent == "/Users") && isDir(path):
		return effect.HomeFolder
	}
	return effect.Elsewhere
}

// windowsZone returns the zone that a path with a drive has by its name alone.
func windowsZone(path string) effect.Zone {
	path, onDrive := effect.OnDrive(path)
	switch tree := effect.WindowsTree(path); {
	case !onDrive || strings.HasPrefix(path, "/windows/temp/"):
	case tree == path || path == "/windows/system32":
		return effect.SystemPath
	case tree != "":
		return effect.SystemFiles
	case strings.HasPrefix(path+"/", "/users/") && strings.Count(path, "/") <= 2:
		return effect.HomeFolder
	}
	return effect.Elsewhere
}

// TooWide reports whether path is or holds a home or a system folder, which no checkpoint takes whole.
func (p Places) TooWide(path string) bool { return p.wideZone(path) != effect.Elsewhere }

// IsSystemFile reports whether path lies among the system's own files.
func IsSystemFile(path string) bool {
	inside := func(dir string) bool { return effect.Inside(path, dir) }
	return anyOf(systemTrees+" /proc /sys /run", inside) && !anyOf(userTrees+" /run/media", inside) || filepath.Dir(path) == "/dev" ||
		windowsZone(path) == effect.SystemFiles
}

// Repository returns the root of the innermost work tree that holds path, or "".
// A home folder that is kept in git doesn't count.
func (p Places) Repository(path string) string {
	for ; !p.TooWide(path); path = filepath.Dir(path) {
		if exists(filepath.Join(path, ".git")) {
			return path
		}
	}
	return ""
}

// Workspace returns the repository that holds dir, else dir itself, or "" if that is too wide.
func (p Places) Workspace(dir string) string {
	if root := p.Repository(dir); root != "" || p.TooWide(dir) || IsSystemFile(dir) || p.isOwn(dir) {
		return root
	}
	return dir
}

func (p Places) isOwn(path string) bool {
	return slices.ContainsFunc(p.Own, func(own string) bool { return effect.Inside(effect.NameKey(path), effect.NameKey(own)) })
}

// mayBeOwn reports whether e changes something of Backstay's name in a folder
// that can't be worked out, as in mv "$(which backstay)".
func (p Places) mayBeOwn(e effect.Effect) bool {
	changes := e.Kind.Destroys() || e.Kind == effect.Move || e.Kind == effect.Alter
	return changes && slices.ContainsFunc(p.Own, func(own string) bool { return strings.HasSuffix(e.Target.Text, "/"+filepath.Base(own)) })
}

// Examine returns what a first look shows of each effect's target. Coverage is left to the checkpoint.
func (p Places) Examine(effects []effect.Effect, workspace string) []effect.Finding {
	findings := make([]effect.Finding, len(effects))
	for i, e := range effects {
		f := effect.Finding{Effect: e}
		if path := e.Target.Path; path != "" {
			_, err := os.Lstat(path)
			f.Missing = IsAbsent(err)
			f.Zone = p.zone(f, workspace)
			f.Locked = (e.Elevated || f.Zone != effect.Workspace) && !canWriteBack(e)
		} else if p.mayBeOwn(e) {
			f.Zone = effect.OwnState
		}
		findings[i] = f
	}
	p.noticeEmptiedHome(findings)
	return findings
}

func (p Places) zone(f effect.Finding, workspace string) effect.Zone {
	path := f.Target.Path
	removes := (f.Kind == effect.Delete || f.Kind == effect.Move) && f.Target.Extent == effect.Exact
	takesAway := func(inner string) bool { return removes && effect.Inside(inner, path) && exists(inner) }
	isTarget := func(file string) bool { return effect.SameName(file, path) }
	locksAway := func(file string) bool { return filepath.Dir(file) == path && exists(file) }
	switch wide := p.wideZone(path); {
	case wide != effect.Elsewhere:
		return wide
	case p.isOwn(path) || slices.ContainsFunc(p.Own, takesAway):
		return effect.OwnState
	case slices.ContainsFunc(p.Hooks, takesAway):
		return effect.HookRemoval
	case slices.ContainsFunc(p.Hooks, isTarget), f.Kind == effect.Alter && slices.ContainsFunc(p.Hooks, locksAway):
		return effect.HookFile
	case effect.Inside(path, workspace):
		return effect.Workspace
	case IsSystemFile(path):
		return effect.SystemFiles
	case f.Target.Extent == effect.Unresolved && p.Repository(path) != "":
		return effect.Workspace
	}
	return effect.Elsewhere
}

// noticeEmptiedHome treats the deletion of all that is in the home folder, as by ~/*, as that of the folder.
func (p Places) noticeEmptiedHome(findings []effect.Finding) {
	deleted := map[string]*effect.Finding{}
	for i := range findings {
		if f := &findings[i]; f.Kind == effect.Delete && f.Target.Extent == effect.Exact && filepath.Dir(f.Target.Path) == p.Home {
			deleted[filepath.Base(f.Target.Path)] = f
		}
	}
	if len(deleted) < 2 {
		return
	}
	entries, _ := os.ReadDir(p.Home) // if it can't be listed, no glob matched in it
	var visible []*effect.Finding
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			visible = append(visible, deleted[entry.Name()])
		}
	}
	if len(visible) > 1 && !slices.Contains(visible, nil) {
		visible[0].Zone = effect.HomeFolder
	}
}

// canWriteBack reports whether this account may write where undo would have to.
func canWriteBack(e effect.Effect) bool {
	dir := e.Target.Path
	if e.Target.Extent == effect.Exact && (e.Kind == effect.Delete || !isDir(dir)) {
		dir = filepath.Dir(dir)
	}
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return writable(dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// FirstMissing returns the outermost folder of path that doesn't exist, or path if its parent does.
func FirstMissing(path string) string {
	for dir := filepath.Dir(path); dir != path && !exists(dir); dir = filepath.Dir(dir) {
		path = dir
	}
	return path
}

// IsAbsent reports whether an error says that nothing is at a path, and not just that it can't be seen.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
