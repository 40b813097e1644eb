package config

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// loadNumber takes an empty file for a good one, as the real loaders do.
func loadNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi("0" + string(text))
}

func TestLiveKeepsTheLastGoodVersion(t *testing.T) {
	dir := t.TempDir()
	save := func(text string) string {
		path := write(t, dir, "file", text)
		testbed.Check(t, os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
		return path
	}
	if _, err := Watch(save("x"), loadNumber, nil); err == nil {
		t.Fatal("a bad first version was accepted")
	}
	var complaints atomic.Int32
	path := save("1")
	live, err := Watch(path, loadNumber, func(error) { complaints.Add(1) })
	testbed.Check(t, err)
	expect := func(after string, want int, complained int32) {
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				if got := live.Get(); got != want {
					t.Errorf("after %s: got %d, want %d", after, got, want)
				}
			})
		}
		if readers.Wait(); complaints.Swap(0) != complained {
			t.Errorf("after %s: want %d complaints", after, complained)
		}
	}
	save("2")
	expect("an edit with the same size and time", 2, 0)
	save("x")
	expect("a mistake", 2, 1)
	save("")
	expect("half a save", 2, 1)
	testbed.Check(t, os.Remove(path))
	expect("removal", 2, 1)
	testbed.Check(t, os.Rename(write(t, dir, "new", "3"), path))
	expect("a rename", 3, 0)
}
