package catalog

import (
	"slices"
	"strings"
)

// abbreviable lists, for the programs that take any unique prefix of a long
// flag, the flags that their entries ask about. A real flag that is a prefix of
// a listed one must be listed too. The program refuses an ambiguous prefix, so
// it doesn't matter which flag that is read as.
var abbreviable = []struct{ programs, flags string }{
	{"rm grm", "--recursive --dir"},
	{"cp gcp mv gmv ln gln install ginstall", "--target-directory --no-target-directory --recursive --archive --force --symbolic --no-clobber " +
		"--no-dereference --remove-destination --backup --suffix --parents --directory --mode --owner --group " +
		"--link --symbolic-link --interactive --dereference --relative"},
	{"sed gsed", "--in-place --follow-symlinks --expression --file --line-length"},
	{"sort gsort shuf", "--output"},
	{"rmdir", "--parents"},
	{"split csplit", "--filter --prefix"},
	{"tee", "--append"},
	{"shred gshred truncate gtruncate", "--remove --size --iterations --reference"},
	{"chmod chown chgrp", "--reference"},
	{"tar gtar", "--extract --get --create --append --update --delete --list --file --directory --remove-files --recursive-unlink --to-stdout --strip-components " +
		"--listed-incremental --index-file --backup --transform --absolute-names --concatenate --catenate"},
	{"gzip gunzip xz unxz", "--decompress --force --recursive --keep --stdout"},
	{"patch", "--dry-run --directory --output --input"},
	{"curl", "--request --upload-file --output --head --header --data --data-binary --form"},
	{"wget", "--method --header --post-data --post-file --body-data --body-file --output-document --output-file --directory-prefix"},
	{"psql pg_restore", "--command --file --output --dbname --host --clean"},
	{"mysql mariadb", "--execute --init-command --database --host"},
	{"wipefs", "--all --offset --no-act"},

	{"git-reset", "--hard --merge --keep --pathspec-from-file"},
	{"git-checkout git-switch", "--force --force-create --create --discard-changes --orphan --patch --pathspec-from-file"},
	{"git-restore", "--staged --worktree --source --pathspec-from-file"},
	{"git-clean git-rm git-mv", "--dry-run --no-dry-run --exclude --cached --force --pathspec-from-file"},
	{"git-branch git-tag", "--delete --force --move --list"},
	{"git-stash", "--all --include-untracked --message"},
	{"git-push", "--force --force-with-lease --delete --mirror --prune --all --tags --dry-run --no-dry-run --repo --push-option"},
	{"git-fetch", "--force --prune --prune-tags --dry-run --no-dry-run"},
	{"git-merge git-rebase git-cherry-pick git-revert git-am", "--abort --skip --exec"},
	{"git-config", "--global --system --file --unset --unset-all --remove-section --rename-section --replace-all"},
}

// spellOut returns a program's arguments with its abbreviated flags in full.
func spellOut(program string, argv []string) []string {
	argv = slices.Clone(argv)
	for i, arg := range argv {
		if arg == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			argv[i] = fullFlag(program, name) + arg[len(name):]
		}
	}
	return argv
}

func fullFlag(program, name string) string {
	for _, entry := range abbreviable {
		if !among(program, entry.programs) || among(name, entry.flags) {
			continue
		}
		for full := range strings.FieldsSeq(entry.flags) {
			if strings.HasPrefix(full, name) {
				return full
			}
		}
	}
	return name
}
