package catalog

import (
	"cmp"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// Version control other than git is known only in brief: what reads, what
// discards edits and what reaches a server. The rest is opaque.

func bfg(c *shell.Command) {
	a := parse(c.Args[1:], "-b -B -D -p -rt --delete-files --delete-folders --replace-text --strip-blobs-bigger-than")
	(&gitCall{Command: c.In(cmp.Or(a.operand(0), "."))}).state(effect.Delete)
	c.Opaque()
}

func jujutsu(c *shell.Command) {
	a := parse(c.Args[1:], "-R --repository -r -m -b --bookmark --remote")
	switch verb := a.operand(0); {
	case verb == "" || among(verb, "log status st diff show evolog root help version"):
	case verb == "git" && a.operand(1) == "push" && a.has("--deleted") && !a.has("--dry-run"):
		c.Would(effect.RemoteDestroy, "delete branches on the remote")
	case verb == "git" && a.operand(1) == "push":
		c.Would(effect.RemoteAdd, "push to the remote")
	default:
		c.Opaque()
	}
}

func mercurial(c *shell.Command) {
	a := parse(c.Args[1:], "-R --repository --cwd --config -r --rev -m")
	c = c.In(cmp.Or(a.value("--cwd"), "."))
	switch verb := a.operand(0); {
	case verb == "" || among(verb, "log status st diff annotate blame summary id identify root heads branches tags files incoming outgoing help version"):
	case verb == "push":
		c.Would(effect.RemoteAdd, "push to the remote")
	case among(verb, "purge clean revert") || among(verb, "update up checkout co goto") && a.has("-C --clean"):
		c.Do(effect.Overwrite, namesBelow(c, cmp.Or(a.value("-R --repository"), "."), effect.Filter{}))
		c.Opaque()
	default:
		c.Opaque()
	}
}

func subversion(c *shell.Command) {
	a := parse(c.Args[1:], "-m --message -F -r --revision -c --username --password --depth")
	switch verb := a.operand(0); {
	case verb == "" || among(verb, "log status st diff di info list ls cat blame annotate propget pg proplist help"):
	case among(verb, "delete del remove rm") && among(a.operand(1), "^/* http://* https://* svn://* svn+ssh://*"):
		c.Would(effect.RemoteChange, "delete %s from the repository", a.operand(1))
	case among(verb, "delete del remove rm revert"):
		for _, word := range a.from(1) {
			c.Do(effect.Overwrite, word)
		}
		c.Opaque()
	case among(verb, "commit ci import"):
		c.Would(effect.RemoteAdd, "commit to the repository")
		c.Opaque()
	default:
		c.Opaque()
	}
}
