package evidence

import "golang.org/x/sys/windows"

// storedName also sees through a short name such as PROGRA~1, and a trailing dot.
func storedName(path string) string {
	var found windows.Win32finddata
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return listedName(path)
	}
	search, err := windows.FindFirstFile(name, &found)
	if err != nil { // as for a very long path
		return listedName(path)
	}
	_ = windows.FindClose(search)
	return windows.UTF16ToString(found.FileName[:])
}
