package policy

import (
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
)

// protectedResource goes by the path's text, and by what was found inside. Its lists are a floor, not all that matters.
func protectedResource(r effect.Resource, _ time.Time) (g grounds) {
	path, p := foldPath(r.Path), r.Precious
	g.add(r.Path == effect.DockerImages, Deny, ProtectedDockerImages, "an image may exist nowhere else")
	g.add(path.isCredential(), Deny, ProtectedCredentials, "its path is one for keys or passwords")
	g.add(p.Credentials.Files > 0, Deny, ProtectedCredentials, "it holds keys or passwords: %s", p.Credentials.List())
	g.add(path.passes(".git"), Deny, ProtectedGitInternals, "it is part of a repository's .git")
	g.add(p.Repositories.Files > 0, Deny, ProtectedGitInternals, "it holds a repository: %s", p.Repositories.List())
	g.add(path.passes(".terraform") || path.endsIn(".tfstate", ".tfstate.backup"), Deny, ProtectedInfraState, "its path is one for infrastructure state")
	g.add(p.InfraState.Files > 0, Deny, ProtectedInfraState, "it holds infrastructure state: %s", p.InfraState.List())
	g.add(path.isSystem(), Deny, ProtectedSystemPath, "it is among the system's own files")
	g.add(path.isMounted(), Deny, ProtectedMount, "it is on a device, an attached volume or the network")
	return g
}

// A foldedPath has slashes and no capitals, so that it is protected however a filesystem spells it.
type foldedPath string

func foldPath(path string) foldedPath {
	return foldedPath(strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(path, `\`, "/")), "//?/"))
}

func (p foldedPath) isCredential() bool {
	name := string(p)[strings.LastIndexByte(string(p), '/')+1:]
	return p.passes(".ssh") || p.passes(".gnupg") || p.endsIn(".pem", ".key") || strings.Contains(name, "credentials")
}

func (p foldedPath) isSystem() bool {
	if path, ok := effect.OnDrive(string(p)); ok {
		return effect.WindowsTree(path) != ""
	}
	return p.under("/system", "/bin", "/sbin", "/private/var/db", "/private/etc", "/library") ||
		p.under("/usr") && !p.under("/usr/local") ||
		p.under("/boot", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/proc", "/snap", "/sys", "/var/lib")
}

func (p foldedPath) isMounted() bool {
	return p.under("/volumes", "/dev", "/network", "/net", "/media", "/run/media", "unc") || strings.HasPrefix(string(p), "//")
}

func (p foldedPath) passes(name string) bool { return strings.Contains(string(p)+"/", "/"+name+"/") }

func (p foldedPath) endsIn(suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(string(p), suffix) })
}

func (p foldedPath) under(dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(string(p)+"/", dir+"/") })
}
