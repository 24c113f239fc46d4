package binaries

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// Check returns [files.ErrDamaged] if a program is empty, is cut short, or begins or ends with lost blocks. It reads
// only the headers and the end, so it is cheap enough for every start, and misses damage in between.
//
// Running a program is no test of it: a shell takes an empty file for a script that succeeds.
func Check(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = checkContent(file)
	if _, failedRead := errors.AsType[*fs.PathError](err); err == nil || failedRead {
		return err
	}
	return fmt.Errorf("%s is %w: it is not a whole program", path, files.ErrDamaged)
}

// IsDamaged reports whether a program exists, and fails [Check].
func IsDamaged(path string) bool { return errors.Is(Check(path), files.ErrDamaged) }

func checkContent(file *os.File) error {
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil || string(magic[:]) == "#!" {
		return err
	}
	program, err := elf.NewFile(file)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Off+p.Filesz > uint64(size) }) {
		return io.ErrUnexpectedEOF
	}
	// Linkers put the names of the sections last.
	if len(program.Sections) > 0 && program.Section(".text") == nil {
		return errors.New("its sections have no names")
	}
	return nil
}
