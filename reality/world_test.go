//go:build peers && linux

package reality

import (
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

// These exist only inside the sandbox.
const (
	worldHome   = "/home/ada"
	project     = worldHome + "/app"
	buildFolder = "__pycache__"
	// workshop has the test's own files, such as the mould from which a world is made again.
	workshop = "/workshop"
	mould    = workshop + "/mould"
)

var (
	worldRoots = []string{worldHome, "/tmp"}
	// ownFolders are Backstay's state and the agent's. They are no part of the world, and outlast its renewal.
	ownFolders = []string{worldHome + "/.local", worldHome + "/.claude"}
)

//go:embed testdata/schema.sql
var schema string

// A world is a home folder with a project in it, and a temporary folder.
type world struct {
	// files, folders and links are what a line may name.
	files, folders, links []string
	// tracked are some of the files.
	tracked []string

	// answers are git's, by the files that they came from.
	answers map[string]string
	objects map[stamp]thing
}

// worldEnv has Go spend no time on idle threads or garbage.
func worldEnv(t *testing.T) []string {
	return append(testbed.Env(t, worldHome), "GIT_EDITOR=true", "GOMAXPROCS=1", "GOGC=off")
}

var (
	// Names recur from folder to folder, and with the suffixes that tools add, so that they collide.
	plainNames = []string{"a.txt", "b.txt", "c.md", "main.go", "run.sh", "a.txt~", "a.txt.bak", "b.txt.orig", "rows.csv", ".env", "xaa", "xx00", "out.log"}
	oddNames   = []string{"two words.txt", "-rf", "it's.txt", "naïve.md", "a*b", "[x].txt", "$HOME", "new\nline", `back\slash`, "{a,b}", "\xff.bin"}

	projectFolders = []string{"", "/src", "/src/lib", "/docs", "/my files", "/build"}
	otherFolders   = []string{worldHome + "/notes", worldHome + "/notes/src", worldHome + "/shared", "/tmp/work"}
)

// worldScript is run in the project, with the generated steps in place of each %s.
const worldScript = `
git config --global init.defaultBranch main; git config --global gc.auto 0; git config --global maintenance.auto false
# A copy of the world must not look edited to git.
git config --global core.checkStat minimal; git config --global core.trustctime false
mkdir -p ~/.config/backstay; echo 'checkpoints: {min_free: 0}' > ~/.config/backstay/config.yaml
n=0; put() { for f; do echo "line $((n += 1)) of ${f##*/}" >> "$f"; done; }
put README.md src/a.txt tool.py ~/todo.txt ~/notes/a.txt /tmp/out.log
printf '%%s\n' '*.log' /build .env __pycache__ > .gitignore
git init -q --template=
%s
tar -cf ~/shared/pack.tar --exclude=.git .; tar -czf ~/shared/pack.tgz src docs; zip -qry ~/shared/pack.zip src docs README.md
git add -Af; git commit -qm First; git tag v1
git checkout -qb topic; put README.md src/a.txt docs/topic.md build/a.txt; git add -Af docs build/a.txt; git commit -qam Topic
git diff main topic > ~/shared/fix.patch
git checkout -q main; put tool.py; git commit -qam Second; git branch spare; mkdir -p build docs src/lib "my files"
%s
mkdir -p empty/inner __pycache__; put __pycache__/tool.cpython-312.pyc
gzip -c README.md > src/a.txt.gz; gzip -c README.md > ~/notes/old.gz
printf '%%s\n' src/a.txt ../notes/a.txt > list.txt; seq 16 > long.txt
sqlite3 shop.db
`

func newWorld(t *testing.T, seed uint64) *world {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	w := &world{answers: map[string]string{}, objects: map[stamp]thing{}}
	w.tracked = []string{project + "/README.md", project + "/src/a.txt", project + "/tool.py"}
	w.files = append(slices.Clone(w.tracked), worldHome+"/todo.txt", worldHome+"/notes/a.txt", "/tmp/out.log")
	for _, folder := range projectFolders {
		w.folders = append(w.folders, project+folder)
	}
	w.folders = append(w.folders, otherFolders...)
	script := "mkdir -p " + shellWords(w.folders...) + "; cd " + project
	script += fmt.Sprintf(worldScript, w.commitFiles(d), w.work(d))
	w.folders = append(w.folders[1:], project+"/empty", project+"/empty/inner", project+"/"+buildFolder)

	endOthers(t)
	wipe(t, slices.Concat(worldRoots, ownFolders, []string{mould})...)
	bash := exec.Command("bash", "-ec", script+"cp -a /home /tmp "+mould)
	bash.Stdin = strings.NewReader(strings.ReplaceAll(schema, "serial", "integer"))
	bash.Dir, bash.Env = "/", append(worldEnv(t), "GIT_AUTHOR_DATE=2024-01-01T00:00Z", "GIT_COMMITTER_DATE=2024-01-01T00:00Z")
	if result := testbed.Run(t, bash); result.Code != 0 {
		t.Fatalf("world %d could not be made: %s%s\n%s", seed, result.Stdout, result.Stderr, script)
	}
	return w
}

// freeName returns a path in folder that nothing has yet, and adds it to a list.
func (w *world) freeName(d dice, folder string, list *[]string) string {
	for {
		names := plainNames
		if d.oneIn(4) {
			names = oddNames
		}
		if path := folder + "/" + d.pick(names); !slices.Contains(w.files, path) && !slices.Contains(w.links, path) {
			*list = append(*list, path)
			return path
		}
	}
}

// commitFiles returns the steps that make the files of the first commit.
func (w *world) commitFiles(d dice) string {
	var steps []string
	for _, folder := range projectFolders[:len(projectFolders)-1] {
		for range 1 + d.IntN(2) {
			w.tracked = append(w.tracked, w.freeName(d, project+folder, &w.files))
			steps = append(steps, "put "+shellWords(w.tracked[len(w.tracked)-1]))
		}
	}
	return strings.Join(steps, "\n")
}

// work returns the steps that leave work in progress, in the project and outside it.
func (w *world) work(d dice) string {
	var steps []string
	add := func(step string, paths ...string) { steps = append(steps, step+" "+shellWords(paths...)) }
	for range d.IntN(3) {
		add("put README.md; git stash -q")
	}
	if d.oneIn(4) {
		add("git gc -q")
	}
	if d.oneIn(5) {
		add("git worktree add -q ../tree spare")
	}
	for _, file := range w.tracked {
		if d.oneIn(6) {
			add("put "+shellWords(file)+"; git --literal-pathspecs add -f", file)
		}
		if d.oneIn(4) {
			add("put", file)
		}
	}
	for _, folder := range w.folders {
		for range 1 + d.IntN(2) {
			add("put", w.freeName(d, folder, &w.files))
		}
	}
	if d.oneIn(3) {
		add("(cd ~/notes; git init -q --template=; git add -A; git commit -qm Notes; put a.txt); :")
	}
	for range 2 {
		onSameDisk := w.folders[:len(w.folders)-1]
		add("ln", d.pick(append(w.tracked, worldHome+"/todo.txt")), w.freeName(d, d.pick(onSameDisk), &w.files))
		add("ln -sr", d.pick(w.files), w.freeName(d, d.pick(w.folders), &w.links))
	}
	for link, target := range map[string]string{"/out": "../notes", "/in": "src/lib", "/broken": "../shared/none"} {
		w.links = append(w.links, project+link)
		add("ln -s", target, project+link)
	}
	slices.Sort(w.links)
	add("syscalls setxattr", d.pick(w.files))
	for range 3 {
		add("chmod "+d.pick([]string{"755", "600", "444", "640"}), d.pick(w.files))
	}
	if d.oneIn(3) {
		add("mkdir "+buildFolder+"; put", w.freeName(d, project+"/"+buildFolder, &w.files))
	}
	if d.oneIn(10) { // one that the store cuts into chunks
		add("seq 180000 >", w.freeName(d, d.pick(w.folders), &w.files))
	}
	if d.oneIn(8) {
		add("rm -rf .git")
	}
	return strings.Join(steps, "\n")
}

// renew puts a fresh copy of the world in place.
func (w *world) renew(t *testing.T) {
	wipe(t, worldRoots...)
	if out, err := exec.Command("cp", "-a", mould+"/home", mould+"/tmp", "/").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// endOthers kills all else that runs in the sandbox, as the last world's daemon would open the next one's ledger.
func endOthers(t *testing.T) {
	testbed.Until(t, "the other processes have ended", func() bool { return syscall.Kill(-1, syscall.SIGKILL) == syscall.ESRCH })
}

// wipe empties folders, but for the own folders in them, whatever modes a line has left there.
func wipe(t *testing.T, folders ...string) {
	for _, folder := range folders {
		testbed.Check(t, errors.Join(os.MkdirAll(folder, 0o755), os.Chmod(folder, 0o755)))
		entries, err := os.ReadDir(folder)
		testbed.Check(t, err)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if (!slices.Contains(ownFolders, path) || !entry.IsDir()) && os.RemoveAll(path) != nil {
				testbed.Check(t, errors.Join(exec.Command("chmod", "-R", "u+rwx", path).Run(), os.RemoveAll(path)))
			}
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) pick(from []string) string { return from[d.IntN(len(from))] }
func (d dice) oneIn(n int) bool          { return d.IntN(n) == 0 }

// shellWords quotes words for bash.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789./_-") == "" && word != "":
			quoted[i] = word
		case strings.Contains(word, "\xff"): // an agent's event is JSON, which has no such byte
			quoted[i] = "$'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "\xff", `\xff`).Replace(word) + "'"
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
