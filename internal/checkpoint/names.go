package checkpoint

import "strings"

// meantBy returns the packed object that a name from the ledger stands for, or the zero ID. The ledger has no checksums,
// and all that an object holds would pass for garbage if its name were damaged there. Half of a hash is enough to tell it from any other.
func (s *Store) meantBy(name string) ID {
	id, err := ParseID(strings.Map(asHexDigit, name))
	if err != nil || id == (ID{}) || s.isPacked(id) {
		return id
	}
	packs, _ := s.objects.all() // reading the object reports that
	for _, p := range packs {
		for other := range p.records {
			if bytesInCommon(id, other) >= len(id)/2 {
				return other
			}
		}
	}
	return ID{}
}

func asHexDigit(r rune) rune {
	if strings.ContainsRune("0123456789abcdef", r) {
		return r
	}
	return '0'
}

func bytesInCommon(a, b ID) (count int) {
	for i := range a {
		if a[i] == b[i] {
			count++
		}
	}
	return count
}
