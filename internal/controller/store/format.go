package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const formatKey = "format"

// ErrNewerFormat refuses a store that a later release has written.
var ErrNewerFormat = errors.New("run a newer plenumd")

// Conversion rewrites the records from one format to the next. It must be safe to repeat.
type Conversion func(context.Context, *Store) error

// format returns the store's format, and records the latest format in a new store. It returns an error if the
// format is too new for this build.
func (s *Store) format(ctx context.Context) (int, error) {
	latest := 1 + len(s.conversions)
	resp, err := s.client.Get(ctx, formatKey, clientv3.WithSerializable())
	if err != nil {
		return 0, err
	}
	if len(resp.Kvs) == 0 { // a new store, which no other node has joined yet
		_, err := s.client.Put(ctx, formatKey, strconv.Itoa(latest))
		return latest, err
	}
	found := string(resp.Kvs[0].Value)
	n, err := strconv.Atoi(found)
	if err != nil || n < 1 || n > latest {
		return 0, fmt.Errorf("it has format %s, and this build reads up to %d: %w", found, latest, ErrNewerFormat)
	}
	return n, nil
}

// Outdated reports whether Upgrade has anything to do.
func (s *Store) Outdated(ctx context.Context) (bool, error) {
	if err := s.Sync(ctx); err != nil {
		return false, err
	}
	format, err := s.format(ctx)
	return format <= len(s.conversions), err
}

// Upgrade brings the store to the latest format, one conversion at a time. Other nodes
// may be doing the same.
func (s *Store) Upgrade(ctx context.Context) error {
	format, err := s.format(ctx)
	if err != nil {
		return err
	}
	for _, convert := range s.conversions[format-1:] {
		if err := convert(ctx, s); err != nil {
			return fmt.Errorf("cannot convert the store from format %d: %w", format, err)
		}
		unchanged := clientv3.Compare(clientv3.Value(formatKey), "=", strconv.Itoa(format))
		format++
		if _, err := s.commit([]clientv3.Cmp{unchanged}, clientv3.OpPut(formatKey, strconv.Itoa(format))); err != nil {
			return err
		}
	}
	return nil
}
