package checkpoint

import (
	"cmp"
	"io/fs"
	"os"

	"backstay/internal/effect"
)

// wasShallow reports whether the snapshot to be compared with has only the attributes of the folder at root.
func (v *Saver) wasShallow(root string) bool {
	if v.earlier == nil {
		return false
	}
	return named(v.earlier.roots, root).isShallow()
}

// Union returns a snapshot whose [Snapshot.Revisit] looks at all that any of some have seen.
func Union(snapshots []*Snapshot) *Snapshot {
	v := snapshots[0].store.NewSaver(Budget{})
	for _, s := range snapshots {
		for _, root := range s.roots {
			if known, ok := v.roots[root.Name]; !ok || known.isShallow() || !known.listed() && root.listed() {
				v.roots[root.Name] = root
			}
		}
	}
	for path, root := range v.roots {
		for i := 0; root.isShallow() && i < len(snapshots); i++ {
			if n, seen, _ := snapshots[i].Lookup(path); seen && !n.isShallow() { // what can't be read was not seen
				root = *cmp.Or(n, &Node{flags: absent})
				root.Name = path
				v.roots[path] = root
			}
		}
	}
	return v.Snapshot()
}

// EndWhere takes the files that a later snapshot has as it has them. They are still being written, so each look would find another version.
func (v *Saver) EndWhere(later *Snapshot) {
	for _, root := range later.roots {
		if _, has := v.roots[root.Name]; has && root.IsFile() && root.Gap == Saved {
			root.flags &^= watched | disputed | strayNames
			v.roots[root.Name] = root
		}
	}
}

// lstat looks at a root. One whose folder has since gone, or become a symlink,
// is missing, whatever has its name at the other end.
func (v *Saver) lstat(root string) (fs.FileInfo, error) {
	if v.earlier != nil && v.cutOff(effect.Parent(root)) {
		return nil, fs.ErrNotExist
	}
	return lstat(root)
}

func (v *Saver) cutOff(dir string) bool {
	cut, ok := v.cut[dir]
	if !ok && dir != effect.Parent(dir) {
		info, err := lstat(dir)
		cut = os.IsNotExist(err) || err == nil && info.Mode()&fs.ModeSymlink != 0 || v.cutOff(effect.Parent(dir))
		v.cut[dir] = cut
	}
	return cut
}
