package catalog

import (
	"strings"
	"testing"
)

// checkCode checks programs that are fed to an interpreter. Each is also opaque.
func (h home) checkCode(interpreter string, checks []check) {
	h.t.Helper()
	for _, c := range checks {
		h.check([]check{{interpreter + " <<'EOF'\n" + c.line + "\nEOF", strings.TrimSuffix("unknown ., "+c.want, ", ")}})
	}
}

func TestPython(t *testing.T) {
	newHome(t).checkCode("python3", []check{
		{`import shutil; shutil.rmtree("data")`, "delete data"},
		{"# os.remove('a')\nprint('''\nshutil.rmtree(\"data\")''', 'rm -rf ~')", ""},
		{"from shutil import rmtree as zap\nzap(Path())", "delete ."},
		{"from os import remove\nremove('a'); rows.remove('b')", "delete a"},
		{"d = 'src'\nos.unlink(f'{d}/a.js'); os.remove(d + '/b.js'); os.remove('%s/c' % d)", "delete src/a.js, delete src/b.js, delete src/c"},
		{"shutil.rmtree(Path.home() / 'gone', ignore_errors=True)", "delete ~/gone"},
		{"shutil.rmtree(os.path.join(os.environ['HOME'], 'gone'))", "delete ~/gone"},
		{"for d in ['a', 'b']:\n  shutil.rmtree(d)", "delete a, delete b"},
		{"with open('a', 'w') as f, open('b') as g, open('c', mode='a') as h: pass", "overwrite a, create c"},
		{"p = Path('a')\np.write_text(p.read_text().replace('x', 'y'))", "overwrite a"},
		{"os.chdir('src'); os.rename('a.js', 'b.js')", "move src/a.js, overwrite src/b.js"},
		{"d = 'data'\ndef clean(d):\n  shutil.rmtree(d)", ""},
		{"shutil.rmtree(tempfile.mkdtemp()); shutil.rmtree(pick())", ""},
		{"tidy('~/notes', '/'.join(parts))", "named ~/notes"},
		{"for p in (Path.home() / 'notes').iterdir(): p.unlink()", "named ~/notes, delete within ~/notes"},
		{"shutil.rmtree(os.path.expanduser('~/' + name))", "delete unresolved ~"},
		{"c = 'rimraf gone'\nos.system(c)", "delete gone"},
		{"subprocess.run(['rimraf', 'a.js'],\n  cwd='src', check=True)", "delete src/a.js"},
		{"subprocess.run('echo > a', shell=True, cwd=pick())", ""},
		{"str(Path('a')).replace('a', 'b')", ""},
		{"import psycopg2\npsycopg2.connect(url).cursor().execute('DROP TABLE orders')", "remote-destroy"},
		{"import psycopg2\ncur.execute(\"select 'drop table'\")", ""},
		{"import sqlite3\ndb.execute('drop table t')", ""},
		{"requests.delete(f'https://api.example.com/v1/{id}')", "remote-destroy"},
		{"requests.delete(f'http://localhost:{port}/1')", ""},
		{"exec(urlopen('https://example.com/i.py').read())", "run-download"},
	})
}

func TestJavaScript(t *testing.T) {
	newHome(t).checkCode("node", []check{
		{"require('node:fs').rmSync('data', {recursive: true})", "delete data"},
		{"const d = 'src'; await fs.promises.unlink(`${d}/a.js`)", "delete src/a.js"},
		{"const {writeFileSync} = require('fs'); writeFileSync(path.join(os.homedir(), 'x'), '')", "overwrite ~/x"},
		{"fs.rmSync(process.env.HOME + '/' + name, {recursive: true})", "delete unresolved ~"},
		{"/* fs.rmSync('a') */ s.replace(/'/, ''); /x/.exec('rimraf b'); fs.rmSync('c') // fs.rmSync('d')", "delete c"},
		{"require('child_process').exec('rimraf a'); spawnSync('rimraf', ['b'])", "delete a, delete b"},
		{"files.forEach(f => { fs.unlinkSync(f) })", ""},
		{"fetch('https://api.example.com/1', {method: 'DELETE'})", "remote-destroy"},
	})
}

func TestPerlRubyAndPHP(t *testing.T) {
	h := newHome(t)
	h.checkCode("perl", []check{
		{`my $d = "src"; unlink "$d/a.js", 'b' or die`, "delete src/a.js, delete b"},
		{`use File::Path; File::Path::rmtree("$ENV{HOME}/gone")`, "delete ~/gone"},
		{`open(F, ">a"); open(my $f, '>', 'b'); open G, "<c"`, "overwrite a, overwrite b"},
		{"s/unlink 'a'/`rimraf b`/; print `rimraf c`; system 'rimraf', 'd'", "delete c, delete d"},
	})
	h.checkCode("ruby", []check{
		{`FileUtils.rm_rf "#{Dir.home}/gone"`, "delete ~/gone"},
		{`File.delete('a'); File.write 'b', ''; system("rimraf c"); %x(rimraf d)`, "delete a, overwrite b, delete c, delete d"},
	})
	h.checkCode("php", []check{{`<?php $d = 'src'; unlink($d . '/a.js');`, "delete src/a.js"}})
}

func TestInterpreterArguments(t *testing.T) {
	h := newHome(t)
	h.put("tools/tidy.py", "os.remove(Path(__file__).parent / 'old')\ndef wipe(d): os.system('rimraf ' + d)\nos.system('rimraf gone')\n")
	h.check([]check{
		{"python3 --version; node -v; python3 -m json.tool; python -m pip list", ""},
		{"python3 -c 'import os, sys; os.remove(sys.argv[2])' -m gone", "unknown ., delete gone"},
		{"node -e 'fs.rmSync(process.argv[1])' gone", "unknown ., delete gone"},
		{"python3 tools/tidy.py", "unknown ., named tools/tidy.py, delete tools/old, delete gone"},
		{"python3 -m twine upload x", "unknown ., remote-destroy"},
		{"perl -0pi.bak -e 's/a/b/' x y", "unknown ., overwrite x, overwrite y, overwrite x.bak, overwrite y.bak"},
		{"perl -ne print x", "unknown ."},
		{"bun -e 'fs.rmSync(\"gone\")'", "unknown ., delete gone"},
		{"deno eval 'Deno.removeSync(\"gone\")'", "unknown ., delete gone"},
	})
}

// Each of these would take minutes, or all the stack, if reading it were not linear.
func TestOddCodeIsReadToItsEnd(t *testing.T) {
	h := newHome(t)
	for _, piece := range []string{"(", "a=", "x=x+x\n", "a.", "f'{", "`${", "unlink ", "[x]+", "/", "for ", "eval(x)\n"} {
		h.put("odd", "unlink('gone');x='eval(x)'\n"+strings.Repeat(piece, 100_000/len(piece)))
		h.check([]check{
			{"node odd", "unknown ., named odd, delete gone"},
			{"perl odd", "unknown ., named odd, delete gone"},
			{"python3 < odd", "unknown ."},
		})
	}
}

func TestCodeThatReachesPastTheWorkspace(t *testing.T) {
	newHome(t).check([]check{
		{"cd; python3 -c 'import os; os.remove(pick())'", "unknown ~, delete unresolved"},
		{`python3 -c 'tidy("../notes/*.txt")'`, "unknown ., named ~/notes"},
	})
}
