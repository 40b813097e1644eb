package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"backstay/internal/account"
)

const (
	// systemVariables are those without which a process can't find Windows's files.
	systemVariables = "SystemRoot SystemDrive windir ComSpec PATHEXT ProgramData ProgramFiles ProgramFiles(x86) PSModulePath"
	// ownVariables are those without which one under this account can't find its own either.
	ownVariables = "XDG_STATE_HOME XDG_CONFIG_HOME USERPROFILE USERNAME APPDATA LOCALAPPDATA TEMP TMP " + systemVariables
)

func ownProgram() (string, error) { return os.Executable() }

// limitPrivileges has nothing to drop: a process gets the privileges of its own token, and the service's are set when it is installed.
func limitPrivileges(bool) error { return nil }

// resistTracing can do nothing: Windows lets an account open the threads of its own processes.
func resistTracing() error { return nil }

// detached returns the attributes of a process with a hidden console of its own, which no ^C or closed window reaches.
func detached(*account.Login) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// signalGroup ends a process and those below it, whatever the signal: Windows has no others.
func signalGroup(pid int, _ os.Signal) error {
	process, err := os.FindProcess(pid) // while it is open, the ID can't be another's
	if err != nil {
		return err
	}
	defer process.Release() //nolint:errcheck // it only closes a handle
	system, err := windows.GetSystemDirectory()
	if err != nil || exec.Command(filepath.Join(system, "taskkill.exe"), "/F", "/T", "/PID", strconv.Itoa(pid)).Run() != nil {
		return process.Kill()
	}
	return nil
}

// makePrivate makes a folder that only this account and the machine's administrators can enter, or checks one that exists.
func makePrivate(dir string) error {
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf("D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)", account.Self().SID))
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o700)); err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return mustBePrivate(dir, "holds the ledger")
}

func mustBePrivate(path, role string) error {
	admitted, err := admittedTo(path)
	if err != nil {
		return fmt.Errorf("see who can open %s: %w", path, err)
	}
	for _, sid := range admitted {
		if other := account.Windows(sid.String()); !other.Is(account.Self()) && !isMachine(sid) {
			return fmt.Errorf("%s can open %s, which %s; take that right away, or name another place", other.Username(), path, role)
		}
	}
	return nil
}

func isMachine(sid *windows.SID) bool {
	return sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) || sid.IsWellKnown(windows.WinCreatorOwnerSid)
}

// admittedTo returns a file's owner, and all to whom it allows anything.
func admittedTo(path string) ([]*windows.SID, error) {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return nil, err
	}
	owner, _, ownerErr := descriptor.Owner()
	list, _, err := descriptor.DACL()
	if err != nil || ownerErr != nil || owner == nil || list == nil {
		return nil, errors.New("it has no owner or no access list, so anyone can")
	}
	admitted := []*windows.SID{owner}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			return nil, err
		}
		if entry.Header.AceType != windows.ACCESS_DENIED_ACE_TYPE {
			admitted = append(admitted, (*windows.SID)(unsafe.Pointer(&entry.SidStart)))
		}
	}
	return admitted, nil
}
