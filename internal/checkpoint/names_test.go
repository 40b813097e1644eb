package checkpoint

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/resource"
	"backstay/internal/testbed"
)

// damage overwrites some bytes of a name. None of them joins the next in one character.
func damage(t *rapid.T, name string) string {
	damaged := []byte(name)
	for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(name)-1), 1, 16).Draw(t, "places") {
		damaged[at] = rapid.ByteMax(0xc1).Draw(t, "byte")
	}
	return string(damaged)
}

func TestASnapshotIsFoundByADamagedName(t *testing.T) {
	testbed.Seed(t)
	f := newFixture(t)
	f.write("notes", "precious")
	name := f.save().String()
	rapid.Check(t, func(t *rapid.T) {
		if found, err := f.store.Snapshot(damage(t, name)); err != nil || found.ID.String() != name {
			t.Fatalf("it gave %v, %v", found, err)
		}
	})
	for _, nothing := range []string{ID{1}.String(), name[:16] + ID{}.String()[16:]} {
		if found, err := f.store.Snapshot(nothing); !IsLoss(err) {
			t.Errorf("%s gave %v, %v", nothing, found, err)
		}
	}
}

func TestADatabasesContentIsKeptAndFoundByADamagedName(t *testing.T) {
	testbed.Seed(t)
	store := newFixture(t).store
	blobs := store.Blobs(Budget{MaxSize: FollowDisk})
	blob, err := blobs.Put(t.Context(), func(w io.Writer) error {
		_, err := io.WriteString(w, "precious rows")
		return err
	})
	testbed.Check(t, err)
	testbed.Check(t, blobs.Commit())
	rapid.Check(t, func(t *rapid.T) {
		damaged := resource.Blob{ID: damage(t, blob.ID), Size: blob.Size}
		collector := store.NewCollector()
		collector.KeepRecord(resource.Record{Blobs: []resource.Blob{damaged}})
		if err := collector.Sweep(true); err != nil {
			t.Fatal(err)
		}
		var content strings.Builder
		if err := blobs.Copy(&content, damaged); err != nil || content.String() != "precious rows" {
			t.Fatalf("it gave %q, %v", content.String(), err)
		}
	})
}
