package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
)

func FuzzAChangedByteNeverChangesAnObject(f *testing.F) {
	f.Add(bytes.Repeat([]byte("content "), 20), uint(40), byte(1))
	f.Fuzz(func(t *testing.T, content []byte, at uint, flip byte) {
		if len(content) == 0 || len(content) > packLimit {
			return
		}
		id, scratch := ID(sha256.Sum256(content)), newBuffer()
		defer scratch.release()
		var chunks []*ID
		for chunk := range slices.Chunk(content, 64) {
			chunks = append(chunks, new(ID(sha256.Sum256(chunk))))
		}
		list := newChunkList(id, chunks)
		if !slices.EqualFunc(slices.Collect(list.chunks), chunks, func(a ID, b *ID) bool { return a == *b }) {
			t.Fatal("a list does not give its chunks")
		}
		for _, stored := range []object{object{id, deferred, content}.compress(scratch), list} {
			sound, err := decode(stored.encoding, stored.data)
			if err != nil || sound.id != id || sound.encoding == plain && !bytes.Equal(sound.data, content) {
				t.Fatalf("encoding %d came back as %v, %v", stored.encoding, sound, err)
			}
			damaged := bytes.Clone(stored.data)
			damaged[at%uint(len(damaged))] ^= flip
			if got, err := decode(stored.encoding, damaged); !errors.Is(err, ErrDamaged) && got.id == id && !bytes.Equal(got.data, sound.data) {
				t.Errorf("encoding %d passes for sound with a changed byte", stored.encoding)
			}
		}
	})
}

func FuzzAnyBytesProveOnlyTheirOwnName(f *testing.F) {
	f.Add(uint8(chunkList), newChunkList(ID{1}, []*ID{{2}}).data)
	f.Add(uint8(compressed), object{data: make([]byte, 500)}.compress(newBuffer()).data)
	f.Fuzz(func(t *testing.T, form uint8, stored []byte) {
		switch o, err := decode(encoding(form%5), stored); {
		case errors.Is(err, ErrDamaged):
		case err != nil, o.encoding == plain && (o.id != sha256.Sum256(o.data) || len(o.data) > max(packLimit, len(stored))):
			t.Errorf("%d bytes were read as %s, %v", len(o.data), o.id, err)
		case o.encoding == chunkList && len(slices.Collect(o.chunks)) != len(stored)/idSize-2:
			t.Error("a list does not give its chunks")
		}
	})
}

func FuzzExtendedAttributesAreReadBackAsTheyAreWritten(f *testing.F) {
	f.Add("user.a", "\"\\\xff\x00", "", `"user.b"`)
	f.Fuzz(func(t *testing.T, name, value, second, tail string) {
		want := map[string]string{name: value, name + "2": second}
		var text []byte
		for name, value := range want {
			text = strconv.AppendQuoteToASCII(strconv.AppendQuoteToASCII(text, name), value)
		}
		if got := xattrs(text).values(); !maps.Equal(got, want) {
			t.Errorf("%q became %q", want, got)
		}
		xattrs(string(text) + tail).values() // which must end
	})
}

func FuzzAChangedByteOfGitsIndexShows(f *testing.F) {
	f.Add([]byte("DIRC"), uint(1), byte(1))
	f.Fuzz(func(t *testing.T, content []byte, at uint, flip byte) {
		sum := sha256.Sum256(content)
		index := slices.Concat(content, sum[:])
		if !checksumHolds(index) {
			t.Fatal("a sound index is refused")
		}
		if index[at%uint(len(index))] ^= flip; checksumHolds(index) != (flip == 0) {
			t.Error("a damaged index is taken")
		}
	})
}
