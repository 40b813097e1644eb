//go:build unix

package evidence

func storedName(path string) string { return listedName(path) }
