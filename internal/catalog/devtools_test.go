package catalog

import (
	"strings"
	"testing"
)

func TestDevTools(t *testing.T) {
	newHome(t).check([]check{
		{"go version; go env GOPATH; go list ./...; gofmt -l src; npm ls; npm view x; pip list; uv pip list; cargo --version", ""},
		{"go test ./... && cargo build && pip install x", "unknown ."},
		{"go build -o ../tool ./cmd", "unknown ., overwrite ~/tool"},
		{"gofmt -s -w src main.go", "overwrite within src (*.go), overwrite main.go"},
		{"cargo clean", "unknown ., delete target"},
	})
}

func TestPublishing(t *testing.T) {
	var checks []check
	for _, line := range []string{
		"npm publish --tag next", "npm unpublish x@1", "npm deprecate x old", "pnpm -r publish", "yarn npm publish", "bun publish",
		"cargo +nightly publish", "cargo yank --version 1", "twine upload x", "uv publish", "poetry publish --build", "gem push x.gem",
		"mvn clean deploy", "./gradlew :lib:publish", "dotnet nuget push x", "goreleaser release", "npx semantic-release", "npx @changesets/cli publish",
		"npm --userconfig a publish", "uv --cache-dir a publish", "poetry -P a publish", "npm pub", "npm access set status=public", "yarn workspaces foreach -A npm publish",
		"npm publish --dry-run --no-dry-run", "npm dist-tag add a@1 latest --dry-run", "yarn publish --dry-run", "changeset publish --dry-run", "mvn deploy -DdryRun",
		"mvn deploy -Dmaven.deploy.skip=false", "mvn flyway:clean", "gradle flywayClean", "goreleaser --clean", "cargo release -x", "cargo owner -r a", "rake release", "npx nx release publish", "mix hex.publish",
	} {
		checks = append(checks, check{line, "unknown ., remote-destroy"})
	}
	for _, line := range []string{
		"npm publish --dry-run", "npm run publish", "cargo publish -n", "mvn install", "gradle publishToMavenLocal", "gradle build -x publish",
		"goreleaser release --snapshot", "semantic-release --dry-run",
		"npm --silent run publish", "cargo --locked test publish", "cargo release patch", "goreleaser --skip publish", "gradle help --task publish", "mvn deploy --help",
	} {
		checks = append(checks, check{line, "unknown ."})
	}
	newHome(t).check(checks)
}

func TestSummariesTellPublishingFromWithdrawing(t *testing.T) {
	h := newHome(t)
	for line, want := range map[string]string{"cargo publish": "publish ", "cargo yank": "withdraw "} {
		if got := h.effects(line)[0].Summary; !strings.HasPrefix(got, want) {
			t.Errorf("%s would %s", line, got)
		}
	}
}
