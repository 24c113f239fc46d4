package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/juju/loggo"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const testQuota = 4 << 20

func openWithQuota(t *testing.T, dir string) (s *Store, stop func()) {
	t.Helper()
	s, stop, err := openConfig(t, Config{Dir: dir, Quota: testQuota})
	must(t, err)
	return s, stop
}

func putText(id, text string) edit {
	return func(_ *Reader, w *Writer) error { texts.Put(w, id, text); return nil }
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); _ = sleep.For(t.Context(), 5*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func TestFullStoreRefusesOnlyGrowth(t *testing.T) {
	t.Parallel()
	dir, large := t.TempDir(), strings.Repeat("x", 100<<10)
	s, stop := openWithQuota(t, dir)
	var err error
	for n := 0; err == nil && n < 1000; n++ {
		err = s.Partition("p").Update(t.Context(), putText(fmt.Sprint("large/", n), large))
	}
	if !errors.Is(err, ErrFull) || !strings.Contains(err.Error(), "has reached its quota of 4 MiB") {
		t.Fatalf("filling the store ended with %v", err)
	}
	usage := s.Usage()
	stop()
	s, _ = openWithQuota(t, dir)
	if got := s.Usage(); got != usage {
		t.Errorf("the usage is %v after a restart, and was %v", got, usage)
	}
	_, err = s.BeginSession(t.Context())
	must(t, err)

	marked := func(mark func(*Writer), e edit) edit {
		return func(r *Reader, w *Writer) error { mark(w); return e(r, w) }
	}
	for _, test := range []struct {
		name string
		edit edit
		want error
	}{
		{"growth", putText("new", large), ErrFull},
		{"a small addition", marked((*Writer).MarkAddition, putText("new", "x")), ErrFull},
		{"upkeep", putText("new", "x"), nil},
		{"a replacement", marked((*Writer).MarkAddition, putText("large/0", strings.ToUpper(large))), nil},
		{"a removal that first grows", marked((*Writer).MarkRemoval, putText("new", large)), nil},
		{"a deletion", func(_ *Reader, w *Writer) error { texts.DeleteUnder(w, "large"); return nil }, nil},
		{"growth once there is room", putText("other", large), nil},
	} {
		if err := s.Partition("p").Update(t.Context(), test.edit); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, err, test.want)
		}
	}
}

// fillToEtcdsQuota leaves a store as a release did that relied on etcd's quota. The store has an alarm of its own,
// and an alarm from a member that is gone.
func fillToEtcdsQuota(t *testing.T, dir string) {
	cfg := etcdConfig(Config{Dir: dir, Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("store")})
	cfg.QuotaBackendBytes = testQuota
	etcd, err := embed.StartEtcd(cfg)
	must(t, err)
	defer etcd.Close()
	<-etcd.Server.ReadyNotify()
	client := v3client.New(etcd.Server)
	defer client.Close()
	_, err = client.Put(t.Context(), formatKey, "1")
	for n := 0; err == nil; n++ {
		_, err = client.Put(t.Context(), fmt.Sprint("p/text/large/", n), `"`+strings.Repeat("x", 100<<10)+`"`)
		etcd.Server.Backend().ForceCommit()
	}
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatal(err)
	}
	_, err = etcd.Server.Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action: etcdserverpb.AlarmRequest_ACTIVATE, Alarm: etcdserverpb.AlarmType_NOSPACE, MemberID: 42,
	})
	must(t, err)
}

func TestStoreThatEtcdHasStoppedRecovers(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*Store) error{
		"a session": func(s *Store) error { _, err := s.BeginSession(t.Context()); return err },
		"a change":  func(s *Store) error { return s.Partition("p").Update(t.Context(), increment) },
	} {
		dir := t.TempDir()
		fillToEtcdsQuota(t, dir)
		s, stop := openWithQuota(t, dir)
		if alarms := s.server.Alarms(); len(alarms) != 2 {
			t.Fatalf("the store opened with the alarms %v", alarms)
		}
		if err := first(s); err != nil || len(s.server.Alarms()) > 0 {
			t.Errorf("%s gave %v, and left the alarms %v", name, err, s.server.Alarms())
		}
		stop()
	}
}
