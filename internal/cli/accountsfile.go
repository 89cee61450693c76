package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// accountsVariable is the one that servers read too.
const accountsVariable = "ESCROWMQ_aclFile"

func accountsPath() string { return cmp.Or(os.Getenv(accountsVariable), config.DefaultAccountsFile()) }

func readAccounts(path string) (auth.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return auth.File{}, err
	}
	file, err := auth.ParseFile(data)
	if err != nil {
		return auth.File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// editAccounts changes an accounts file, which it creates if need be. Commands that run at the same time take turns.
func editAccounts(path string, change func(*auth.File) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = auth.EditFile(data, change); err != nil {
		return fmt.Errorf("%s is left as it was: %w", path, err)
	}
	return replaceFile(path, data)
}

// replaceFile is atomic and durable. A new file is for its owner alone. One that exists keeps its owner and mode,
// since a server that runs as another user must still be able to read it.
func replaceFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(data)
	if old, statErr := os.Stat(path); statErr == nil {
		err = errors.Join(err, keepOwner(draft, old), draft.Chmod(old.Mode().Perm()))
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return vfs.OS.SyncDir(filepath.Dir(path))
}
