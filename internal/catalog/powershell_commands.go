package catalog

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// windowsHarms are the commands that do one plain harm: always, or with one of some arguments.
var windowsHarms = []struct {
	names, arguments string
	kind             effect.Kind
	summary          string
}{
	{"format format.com format-volume clear-disk initialize-disk remove-partition resize-partition remove-virtualdisk remove-storagepool diskpart", "", effect.MachineDestroy, "wipe a disk"},
	{"stop-computer restart-computer shutdown", "", effect.MachineDestroy, "shut this machine down"},
	{"clear-recyclebin", "", effect.MachineDestroy, "empty the recycle bin"},
	{"clear-eventlog remove-eventlog", "", effect.MachineDestroy, "delete system logs"},
	{"wevtutil", "cl clear-log", effect.MachineDestroy, "delete system logs"},
	{"vssadmin wbadmin", "delete resize", effect.MachineDestroy, "delete backups"},
	{"remove-localuser remove-localgroup", "", effect.MachineDestroy, "delete an account or a group"},
	{"net", "/del*", effect.MachineDestroy, "delete an account, a group or a share"},
	{"remove-vm remove-vmsnapshot remove-vmcheckpoint", "", effect.MachineDestroy, "delete a virtual machine, or its snapshot"},
	{"wsl", "--unregister", effect.MachineDestroy, "delete a Linux distribution, with all its files"},
	{"bcdedit", "/set /delete* /import", effect.MachineDestroy, "change how this machine boots"},
	{"stop-service restart-service set-service new-service remove-service suspend-service", "", effect.MachineChange, "change a service"},
	{"sc", "stop delete config create pause", effect.MachineChange, "change a service"},
	{"net", "stop pause", effect.MachineChange, "change a service"},
	{"register-scheduledtask unregister-scheduledtask disable-scheduledtask set-scheduledtask", "", effect.MachineChange, "change the scheduled tasks"},
	{"schtasks", "/create /delete /change", effect.MachineChange, "change the scheduled tasks"},
	{"reg", "delete add import restore", effect.MachineChange, "change the registry"},
	{"new-netfirewall* set-netfirewall* remove-netfirewall* disable-netfirewall* disable-netadapter remove-netipaddress remove-netroute", "", effect.MachineChange, "change the firewall or the network"},
	{"netsh", "set add delete reset", effect.MachineChange, "change the firewall or the network"},
	{"remove-az* remove-ad* remove-mg* remove-s3* remove-ec2* remove-rds* remove-mailbox", "", effect.RemoteDestroy, "delete something in another system"},
	{"invoke-restmethod invoke-webrequest irm iwr curl wget", "delete -method:delete", effect.RemoteDestroy, "delete something through an API"},
	{"invoke-command icm", "-computer* -cn -session -hostname", effect.RemoteDestroy, "run code that Backstay can't judge on another machine"},
	{"publish-module publish-script publish-psresource", "", effect.RemoteDestroy, "publish a package for good"},
}

// windowsCommand returns the entry for a cmdlet, an alias, or a program that only Windows has.
func windowsCommand(name string) func(windowsCall) {
	switch name {
	case "remove-item", "ri", "rm", "rmdir", "rd", "del", "erase":
		return removeItem
	case "set-content", "clear-content", "clc", "out-file", "export-csv", "tee-object", "tee", "set-itemproperty", "remove-itemproperty":
		return func(w windowsCall) { w.change(effect.Overwrite, w.firstPath()...) }
	case "add-content", "ac":
		return func(w windowsCall) { w.change(effect.Create, w.firstPath()...) }
	case "new-item", "ni":
		return newItem
	case "copy-item", "cpi", "cp", "copy", "xcopy":
		return func(w windowsCall) { w.copyItems() }
	case "move-item", "mi", "mv", "move":
		return func(w windowsCall) { w.change(effect.Move, w.copyItems()...) }
	case "rename-item", "rni", "ren", "rename":
		return func(w windowsCall) { w.change(effect.Move, w.firstPath()...) }
	case "robocopy":
		return robocopy
	case "invoke-expression", "iex":
		return invokeExpression
	case "start-process", "saps", "start":
		return startProcess
	}
	for _, harm := range windowsHarms {
		if among(name, harm.names) {
			return plainHarm
		}
	}
	return nil
}

func plainHarm(w windowsCall) {
	name := windowsName(w.words[0])
	for _, harm := range windowsHarms {
		if among(name, harm.names) && (harm.arguments == "" || w.has(harm.arguments)) {
			w.Emit(effect.Effect{Kind: harm.kind, Summary: harm.summary, Lifeline: harm.kind == effect.MachineChange && strings.Contains(harm.summary, "network")})
		}
	}
	switch {
	case isPortableTool(name): // curl is an alias to one PowerShell, and the program to the other
		w.exec()
	case name == "wsl" && len(w.words) > 1:
		a := ownFlags(w.words[1:], "-d --distribution -u --user --cd")
		w.At(shell.Place{Name: "WSL"}).Shell(strings.Join(a.operands, " "))
	}
}

func removeItem(w windowsCall) {
	paths := w.paths()
	w.change(effect.Delete, paths...)
	if w.has("-r* -fr /s") {
		w.deleteTree(paths...)
	}
}

// deleteTree is always held: a checkpoint of the wrong tree would be no help.
func (w windowsCall) deleteTree(paths ...string) {
	w.Emit(effect.Effect{
		Kind: effect.Delete, Target: effect.Target{Extent: effect.Unresolved, Text: w.Show("all below " + cmp.Or(strings.Join(paths, ", "), "a folder"))},
		Detail: "PowerShell and cmd are not followed closely enough to be sure of a whole tree",
	})
}

// dotNetCall judges [IO.Directory]::Delete(…) and (Get-Item …).Delete().
func dotNetCall(w windowsCall) {
	call := strings.ToLower(w.Show(w.words[0]))
	if strings.Contains(call, "directory]::delete") || strings.Contains(call, "file]::delete") || strings.Contains(call, ").delete(") {
		w.change(effect.Delete, w.Hole(shell.Unseen, w.words[0]))
	}
}

func (w windowsCall) firstPath() []string {
	paths := w.paths()
	return paths[:min(len(paths), 1)]
}

func newItem(w windowsCall) {
	if isFolder := w.has("dir*"); w.has("-fo*") && !isFolder {
		w.change(effect.Overwrite, w.firstPath()...)
	}
}

// copyItems records what a copy or a move would replace, and returns its sources.
func (w windowsCall) copyItems() (sources []string) {
	found := w.parameters("destination " + pathParameters)
	all := slices.Concat(found["path"], found["literalpath"], found["lp"], found[""], found["destination"])
	if len(all) == 0 || len(all) == 1 && !w.piped {
		return all
	}
	sources, to := all[:len(all)-1], all[len(all)-1]
	if !w.IsDir(w.path(to)) {
		w.change(effect.Overwrite, to)
		return sources
	}
	if w.piped {
		w.change(effect.Named, to)
	}
	for _, source := range sources {
		for _, file := range w.Glob(w.path(source)) {
			w.change(effect.Overwrite, to+"/"+path.Base(slashed(file)))
		}
	}
	return sources
}

func robocopy(w windowsCall) {
	dirs := slices.DeleteFunc(slices.Clone(w.words[1:]), func(word string) bool { return strings.HasPrefix(word, "/") })
	if len(dirs) < 2 || w.has("/l") {
		return
	}
	w.change(effect.Named, dirs[1])
	if w.has("/mir /purge") {
		w.deleteTree(dirs[1])
	}
}

func invokeExpression(w windowsCall) {
	if w.run.downloads {
		w.Would(effect.RunDownload, "run downloaded code that nobody has read")
	}
	if code := w.parameters("command"); len(code) > 0 {
		w.Exec("pwsh", "-Command", strings.Join(slices.Concat(code["command"], code[""]), " "))
	}
}

func startProcess(w windowsCall) {
	var words []string
	for _, word := range w.words[1:] {
		if flag := strings.ToLower(word); !among(flag, "-filepath -argumentlist -args -wait -nonewwindow -passthru") {
			words = append(words, strings.Fields(strings.TrimPrefix(word, ","))...)
		}
	}
	if w.Detach(); len(words) > 0 && !among(windowsName(words[0]), "start-process saps start") {
		w.start(words)
	}
}
