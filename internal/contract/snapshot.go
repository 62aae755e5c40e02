package contract

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
)

// magic opens every snapshot.
const magic = "SOPT"

// Body returns a copy of a snapshot without its checksum.
func Body(data []byte) []byte { return slices.Clone(data[:len(data)-crc32.Size]) }

// Seal is the inverse of Body. It lets an altered snapshot reach the decoder proper.
func Seal(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

// versionAt returns the offset of a snapshot's version, which follows the magic and the kind.
func versionAt(data []byte) int {
	length, n := binary.Varint(data[len(magic):])
	return len(magic) + n + int(length)
}

// newestVersion returns the highest version of a snapshot and of those nested in it.
func newestVersion(data []byte) (newest int64) {
	for at := 0; at >= 0; at = bytes.Index(data, []byte(magic)) {
		data = data[at:]
		version, _ := binary.Varint(data[versionAt(data):])
		newest, data = max(newest, version), data[len(magic):]
	}
	return newest
}

// Golden opens every stored snapshot testdata/NAME-v*.snapshot and carries on from it. One of the
// current version must exist, and must be written back byte for byte. The version in a file's name
// is the highest of the snapshot and of those nested in it.
//
// STREAMOPT_UPDATE=1 rewrites the file of the current version. A released file must never change:
// raise the version instead.
func Golden[M any](t *testing.T, s Subject[M], name string) {
	trained, system := s.trained(t, s.Steps/2)
	s.ask(t, trained)
	data := snapshot(t, trained)
	current := filepath.Join("testdata", fmt.Sprintf("%s-v%d.snapshot", name, newestVersion(data)))
	if os.Getenv("STREAMOPT_UPDATE") != "" {
		require.NoError(t, os.MkdirAll("testdata", 0o755))
		require.NoError(t, os.WriteFile(current, data, 0o644))
	}
	paths, err := filepath.Glob(filepath.Join("testdata", name+"-v*.snapshot"))
	require.NoError(t, err)
	require.Contains(t, paths, current)
	for _, path := range paths {
		opt := s.New(1)
		require.NoError(t, streamopt.LoadFile(path, opt))
		if path == current {
			require.Equal(t, Must(os.ReadFile(path)), snapshot(t, opt), path)
		}
		_, ok := opt.Best()
		require.True(t, ok, "%s has lost its data", path)
		s.drive(t, opt, system, s.Steps/2)
	}
}

// FuzzSnapshot alters snapshots behind a valid checksum. One that is refused must change nothing;
// one that is accepted must give an optimizer that makes legal proposals and can be saved again.
func FuzzSnapshot[M any](f *testing.F, s Subject[M]) {
	const stepsAfter = 4
	for _, steps := range []int{0, 1, stepsAfter, s.Steps / 2} {
		opt, _ := s.trained(f, steps)
		f.Add(Body(snapshot(f, opt)))
		s.ask(f, opt)
		f.Add(Body(snapshot(f, opt)))
	}
	fresh := snapshot(f, s.New(1))
	f.Fuzz(func(t *testing.T, data []byte) {
		opt, system := s.New(1), s.System(1)
		if opt.UnmarshalBinary(Seal(data)) != nil {
			require.Equal(t, fresh, snapshot(t, opt))
			return
		}
		for range stepsAfter {
			theta, err := opt.Ask()
			if errors.Is(err, streamopt.ErrExhausted) {
				return
			}
			require.NoError(t, err)
			s.requireLegal(t, opt, theta)
			opt.Decision()
			tell(t, opt, theta, system(theta))
			opt.Best()
		}
		s.restarted(t, opt, 1)
	})
}
