package regenerable

import "slices"

var (
	nodeManifest    = []string{"package.json"}
	nodeTools       = []string{"node", "npm", "npx", "pnpm", "yarn", "bun"}
	pythonTools     = []string{"python", "pip", "uv", "poetry", "pipenv", "pytest", "mypy", "ruff"}
	gradleManifests = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	gradleTools     = []string{"gradle", "gradlew", "java"}
	dotnetManifests = []string{"*.csproj", "*.fsproj", "*.vbproj"}
	dotnetTools     = []string{"dotnet", "msbuild"}
	elixirTools     = []string{"mix", "iex", "beam"}
)

// projectKinds lie beside a manifest. A checkpoint skips whatever is proved to be one of them.
var projectKinds = []*Kind{
	{
		Name: "node_modules", Rebuild: "npm install", Tools: nodeTools,
		folders: []string{"node_modules"}, manifests: nodeManifest,
		Markers: slices.Concat(nodeMarkers, []string{".bin"}), outerMarker: workspaceRecord,
		linkers: []string{".modules.yaml", ".yarn-state.yml", "../bun.lock", "../bun.lockb"},
		origin:  installedByNode, recipe: nodeRecipe,
	},
	{
		Name: "next-build", Rebuild: "npx next build", Tools: nodeTools,
		folders: []string{".next"}, manifests: nodeManifest, Markers: []string{"build-manifest.json", "BUILD_ID", "dev/build-manifest.json"},
		makes: []string{
			"BUILD_ID", "*manifest.js*", "*.nft.json", "export-*.json", "package.json", "required-server-files.js*", "trace*",
			"build", "cache", "dev", "diagnostics", "server", "standalone", "static", "turbopack", "types",
		},
	},
	{
		Name: "nuxt-build", Rebuild: "npx nuxt prepare", Tools: nodeTools,
		folders: []string{".nuxt"}, manifests: []string{"nuxt.config.ts", "nuxt.config.js", "nuxt.config.mjs"}, Markers: []string{"nuxt.d.ts", "nuxt.json"},
		makes: []string{"*.ts", "*.mjs", "nuxt.json", "tsconfig*.json", "cache", "dev", "dist", "manifest", "schema", "types"},
	},
	{
		Name: "sveltekit-build", Rebuild: "npx svelte-kit sync", Tools: nodeTools,
		folders: []string{".svelte-kit"}, manifests: nodeManifest, Markers: []string{"ambient.d.ts", "generated"},
		makes: []string{"*.d.ts", "tsconfig.json", "adapter-*", "generated", "output", "types"},
	},
	{
		Name: "angular-cache", Rebuild: "npx ng build", Tools: nodeTools,
		folders: []string{".angular"}, manifests: []string{"angular.json"}, Markers: []string{"cache"}, makes: []string{"cache/[0-9]*"},
	},
	{
		Name: "parcel-cache", Rebuild: "npx parcel build", Tools: nodeTools,
		folders: []string{".parcel-cache"}, manifests: nodeManifest, Markers: []string{"data.mdb"},
		makes: []string{"*.mdb", "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*", "requestGraph-*", "snapshot-*"},
	},
	{
		Name: "turbo-cache", Rebuild: "npx turbo run build", Tools: []string{"turbo"},
		folders: []string{".turbo"}, manifests: []string{"turbo.json", "turbo.jsonc"}, Markers: []string{"cache"},
		makes: []string{"cache/*.tar.zst", "cache/*.json", "cookies", "daemon", "preferences", "runs", "turbo-*.log"},
	},
	{
		Name: "cargo-target", Rebuild: "cargo build", Clean: cargoClean, Tools: []string{"cargo", "rustc", "rust-analyzer"},
		folders: []string{"target"}, manifests: []string{"Cargo.toml"}, Markers: []string{".rustc_info.json", "CACHEDIR.TAG"},
		origin: builtByCargo, locks: []string{"Cargo.lock"},
	},
	{
		Name: "python-venv", Rebuild: "python3 -m venv and pip install", Tools: pythonTools,
		folders: []string{".venv*", "venv*", "env", ".env"}, manifests: []string{"pyproject.toml", "requirements.txt", "Pipfile", "setup.py"},
		Markers: []string{"pyvenv.cfg"}, linkers: []string{"CACHEDIR.TAG"}, origin: installedByPip, recipe: pythonRecipe,
	},
	{
		Name: "python-bytecode", Rebuild: "python3 -m compileall -l .", Tools: pythonTools,
		folders: []string{"__pycache__"}, confirm: hasCompiledSource, makes: []string{"*.pyc", "*.pyc.[0-9]*"},
	},
	{
		Name: "pytest-cache", Rebuild: "pytest", Tools: pythonTools,
		folders: []string{".pytest_cache"}, Markers: []string{"CACHEDIR.TAG"}, makes: []string{"CACHEDIR.TAG", ".gitignore", "README.md", "v", "d"},
	},
	{
		Name: "mypy-cache", Rebuild: "mypy .", Tools: pythonTools,
		folders: []string{".mypy_cache"}, Markers: []string{"CACHEDIR.TAG"}, makes: []string{"CACHEDIR.TAG", ".gitignore", "missing_stubs", "[0-9].[0-9]*"},
	},
	{
		Name: "ruff-cache", Rebuild: "ruff check", Tools: pythonTools,
		folders: []string{".ruff_cache"}, Markers: []string{"CACHEDIR.TAG"}, makes: []string{"CACHEDIR.TAG", ".gitignore", "content", "[0-9].[0-9]*"},
	},
	{
		Name: "maven-target", Rebuild: "mvn package", Tools: []string{"mvn", "mvnw", "java"},
		folders: []string{"target"}, manifests: []string{"pom.xml"}, Markers: []string{"maven-status", "maven-archiver"},
		makes: []string{"maven-*", "classes", "test-classes", "generated-*", "*-reports", "site", "jacoco.exec", "*.[jwe]ar", "*.[jw]ar.original"},
	},
	{
		Name: "gradle-cache", Rebuild: "gradle build", Tools: gradleTools,
		folders: []string{".gradle"}, manifests: gradleManifests, Markers: []string{"buildOutputCleanup"},
		makes: []string{"[0-9]*.[0-9]*/*", "buildOutputCleanup", "checksums", "configuration-cache", "file-system.probe", "kotlin", "noVersion", "vcs-1"},
	},
	{
		Name: "gradle-build", Rebuild: "gradle build", Tools: gradleTools,
		folders: []string{"build"}, manifests: gradleManifests,
		Markers: []string{"tmp/compileJava", "tmp/jar/MANIFEST.MF", "kotlin/compileKotlin", "intermediates/merged_manifests"},
		// Android's outputs are left out: a release's symbol map can't be made again.
		makes: []string{"classes", "distributions", "generated", "intermediates", "kotlin", "libs/*.[jw]ar", "reports", "resources", "scripts", "test-results", "tmp"},
	},
	{
		Name: "dotnet-obj", Rebuild: "dotnet build", Tools: dotnetTools,
		folders: []string{"obj"}, manifests: dotnetManifests, Markers: []string{"project.assets.json"},
		makes: []string{"project.assets.json", "project.*.cache", "*.nuget.*", "Debug", "Release"},
	},
	{
		Name: "dotnet-bin", Rebuild: "dotnet build", Tools: dotnetTools,
		folders: []string{"bin"}, manifests: dotnetManifests, Markers: []string{"Debug", "Release"},
		confirm: hasBuildList, origin: listedByMSBuild,
	},
	{
		Name: "cmake-build", Rebuild: "cmake --build", Tools: []string{"cmake", "ctest", "make", "ninja"},
		folders: []string{"build*", "_build", "cmake-build-*", "out"}, manifests: []string{"CMakeLists.txt"}, Markers: []string{"CMakeCache.txt"},
		confirm: isOutOfSource, origin: builtByCMake, recipe: cmakeRecipe,
	},
	{
		Name: "swiftpm-build", Rebuild: "swift build", Tools: []string{"swift", "swift-build", "sourcekit-lsp"},
		folders: []string{".build"}, manifests: []string{"Package.swift"}, Markers: []string{"workspace-state.json", "build.db"},
		makes: []string{
			"workspace-state.json", "build.db", "*.yaml", ".lock", "CACHEDIR.TAG", "*-apple-*", "*-unknown-*",
			"artifacts", "checkouts", "index-build", "plugins", "prebuilts", "repositories",
		},
	},
	{
		Name: "dart-tool", Rebuild: "dart pub get", Tools: []string{"dart", "flutter"},
		folders: []string{".dart_tool"}, manifests: []string{"pubspec.yaml"}, Markers: []string{"package_config.json"},
		makes: []string{"package_*", "version", "build", "build_resolvers", "dartpad", "extension_discovery", "flutter_*", "hooks_runner", "pub", "test"},
	},
	{
		Name: "elixir-build", Rebuild: "mix compile", Tools: elixirTools,
		folders: []string{"_build"}, manifests: []string{"mix.exs"}, Markers: []string{"dev/lib", "test/lib", "prod/lib"},
		confirm: hasMixManifest, makes: []string{"*/lib", "*/.mix", "*/consolidated", "*/phoenix-colocated"},
	},
	{
		Name: "elixir-deps", Rebuild: "mix deps.get", Tools: elixirTools,
		folders: []string{"deps"}, manifests: []string{"mix.exs"}, confirm: hasHexPackage, origin: fetchedByHex, locks: []string{"mix.lock"},
	},
	{
		Name: "zig-cache", Rebuild: "zig build", Tools: []string{"zig", "zls"},
		folders: []string{".zig-cache", "zig-cache"}, manifests: []string{"build.zig"}, Markers: []string{"h/timestamp", "h"}, makes: []string{"[chioz]/*", "tmp"},
	},
	{
		Name: "composer-vendor", Rebuild: "composer install", Tools: []string{"composer", "php"},
		folders: []string{"vendor"}, manifests: []string{"composer.json"}, Markers: []string{"composer/installed.json"},
		origin: installedByComposer, locks: []string{"composer.lock"},
	},
}
