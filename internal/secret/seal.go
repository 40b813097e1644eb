package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"backstay/internal/durable"
)

const keySize = 32

// A Key keeps what must be stored exactly, such as a command with a password
// in it, out of the ledger's own bytes. It guards a copied ledger, not the account that owns it.
type Key struct {
	aead cipher.AEAD
	raw  []byte
}

// LoadKey reads the key at path, and makes one if there is none.
func LoadKey(path string) (*Key, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeKey(path); err == nil {
			raw, err = os.ReadFile(path)
		}
	}
	if err == nil && len(raw) != keySize {
		err = errors.New("it is damaged; remove it, at the cost of the open holds and provisionals")
	}
	if err != nil {
		return nil, fmt.Errorf("the key %s: %w", path, err)
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead, raw}, err
}

// makeKey links a finished file into place, so that of two first processes one key wins.
func makeKey(path string) error {
	raw := make([]byte, keySize)
	_, _ = rand.Read(raw) // it can't fail
	temp := path + "." + rand.Text()
	defer os.Remove(temp)
	if err := durable.WriteFile(temp, raw, 0o600); err != nil {
		return err
	}
	if err := os.Link(temp, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// Seal encrypts data. It opens only under the same label.
func (k *Key) Seal(data []byte, label string) []byte {
	return k.aead.Seal(nil, nil, data, []byte(label))
}

// Open decrypts what Seal returned.
func (k *Key) Open(sealed []byte, label string) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, []byte(label))
}

// Hash returns a salted digest of a value. Without the key, no guess can be checked against it.
func (k *Key) Hash(salt, value string) string {
	mac := hmac.New(sha256.New, append([]byte("hash "), k.raw...))
	fmt.Fprintf(mac, "%q %s", salt, value)
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}
