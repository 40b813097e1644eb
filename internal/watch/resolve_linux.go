package watch

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func (r *request) readlink(path string) (string, error) {
	n, err := unix.Readlink(path, r.buffer[:])
	return string(r.buffer[:max(n, 0)]), err
}

// place returns the path behind one of the caller's links in /proc, or "" if it is closed or is no file.
func (r *request) place(link string) string {
	path, err := r.readlink(r.proc() + "/" + link)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		r.err = err
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

func (r *request) root() string {
	if r.rearranged {
		return r.place("root")
	}
	return "/"
}

// resolve returns our path for what the caller means by n. It is "" if the call will fail for want of one, or if we have none.
func (r *request) resolve(n name) string {
	if n.path == "" && !n.mayBeEmpty {
		return ""
	}
	root, v := r.root(), r.view()
	start := root
	if !filepath.IsAbs(n.path) || n.inRoot {
		link := "cwd"
		if n.dir != unix.AT_FDCWD {
			link = "fd/" + strconv.Itoa(int(n.dir))
		}
		if start = r.place(link); n.path == "" && isNameless(r.proc()+"/"+link, start) {
			return r.proc() + "/" + link
		}
		var file unix.Stat_t
		if v != nil && unix.Stat(r.proc()+"/"+link, &file) == nil && !isFile(v.reach(start), &file) && isFile(start, &file) {
			v = nil // it was opened outside the caller's namespace
		}
	}
	if n.inRoot {
		root = start
	}
	return v.translate(r.walk(v, root, start, n))
}

// isNameless reports whether a link in /proc leads to a file that has lost that name, and still has another.
func isNameless(link, target string) bool {
	var file unix.Stat_t
	return strings.HasSuffix(target, " (deleted)") && unix.Stat(link, &file) == nil && file.Nlink > 0 && !isFile(target, &file)
}

// skipPlainFolders goes to the last folder of a long path in one step, if the kernel finds no symlink on the way.
func skipPlainFolders(at, path string) (dir, rest string) {
	folders, rest := filepath.Split(strings.TrimRight(path, "/"))
	if strings.Count(folders, "/") < 3 || strings.Contains(folders, "../") {
		return at, path
	}
	dir = filepath.Join(at, folders)
	fd, err := unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return at, path
	}
	closeAll(fd)
	return dir, rest
}

// walk follows n's path from at, as the kernel would.
func (r *request) walk(v *view, root, at string, n name) string {
	const maxLinks = 40
	turned := true // the way ahead has not been tried in one step
	for rest, links := n.path, 0; rest != "" && at != ""; {
		if turned && v == nil {
			at, rest = skipPlainFolders(at, rest)
		}
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		turned = part == ".."
		last := strings.Trim(rest, "/") == ""
		if part == "" || part == "." || part == ".." {
			if part == ".." && errors.Is(unix.Access(v.reach(at)+"/.", unix.F_OK), unix.ENOTDIR) {
				return ""
			} else if part == ".." && at != root {
				at = filepath.Dir(at)
			}
			continue
		}
		next := strings.TrimSuffix(at, "/") + "/" + part
		if last && !n.follow {
			return next
		}
		if (part == "self" || part == "thread-self") && at == filepath.Join(root, "proc") {
			at = r.proc()
			continue
		}
		target, err := r.readlink(v.reach(next))
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT) && last: // not a link, or not there yet
			at = next
			continue
		case errors.Is(err, unix.ENAMETOOLONG) && len(v.reach(next)) >= unix.PathMax: // the caller can go deeper than we can name
			r.err = err
			return ""
		case err != nil || links == maxLinks:
			return ""
		case last && strings.HasPrefix(at, "/proc/") && isNameless(next, target):
			return next
		case filepath.IsAbs(target) && strings.HasPrefix(at, "/proc/"): // the kernel spells these from the top
			at = "/"
		case filepath.IsAbs(target):
			at = root
		}
		rest, links, turned = target+"/"+rest, links+1, true
	}
	return at
}
