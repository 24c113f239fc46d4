package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// PutBlob stores content, if check accepts it, and returns its SHA-256 once a majority of the voters have it on
// disk. The other nodes fetch it when they need it, or at their next [Node.FetchMissingBlobs].
func (n *Node) PutBlob(
	ctx context.Context, content io.Reader, check func(r io.ReaderAt, size int64) error,
) (string, error) {
	sum, err := n.cfg.Blobs.Put(content, check)
	if err != nil {
		return "", err
	}
	nodes, err := n.cfg.State.Nodes()
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	voters, outcomes := 0, make(chan error, len(nodes))
	for _, node := range nodes {
		if node.Voter {
			voters++
			sending.Go(func() { outcomes <- n.sendBlob(ctx, node.Node, sum) })
		}
	}
	copies, failures := 0, []error{}
	for range voters {
		if err := <-outcomes; err != nil {
			failures = append(failures, err)
			continue
		}
		copies++
		if copies > voters/2 {
			return sum, nil
		}
	}
	return "", fmt.Errorf("only %d of the controller's %d nodes stored the file, which is not a majority: %w",
		copies, voters, errors.Join(failures...))
}

func (n *Node) sendBlob(ctx context.Context, to params.Node, sum string) error {
	if to.ID == n.store.Node() {
		return nil
	}
	file, err := n.cfg.Blobs.Get(sum)
	if err != nil {
		return err
	}
	defer file.Close()
	return n.call(ctx, to, http.MethodPut, "/blobs/"+sum, file, nil)
}

func (n *Node) receiveBlob(_ http.ResponseWriter, r *http.Request) error {
	return n.storeFromPeer(r.PathValue("sha256"), r.Body)
}

// storeFromPeer stores a blob that a peer has sent. A damaged copy is stored under its own SHA-256, and pruned later.
func (n *Node) storeFromPeer(sum string, content io.Reader) error {
	got, err := n.cfg.Blobs.Put(content, func(io.ReaderAt, int64) error { return nil })
	if err == nil && got != sum {
		err = fmt.Errorf("the copy is damaged: its SHA-256 is %.12s", got)
	}
	return err
}

func (n *Node) serveBlob(w http.ResponseWriter, r *http.Request) error {
	file, err := n.cfg.Blobs.Get(r.PathValue("sha256"))
	if err != nil {
		return err
	}
	defer file.Close()
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

// GetBlob opens a blob. If this node lacks the blob, it first fetches it from a peer.
func (n *Node) GetBlob(ctx context.Context, sum string) (*os.File, error) {
	for {
		file, err := n.cfg.Blobs.Get(sum)
		if !errors.Is(err, fs.ErrNotExist) || n.store.Alone() {
			return file, err
		}
		_, err, _ = n.fetching.Do(sum, func() (any, error) { return nil, n.fetch(ctx, sum) })
		otherCallerCancelled := errors.Is(err, context.Canceled) && ctx.Err() == nil
		if err != nil && !otherCallerCancelled {
			return nil, err
		}
	}
}

// CheckBlob makes sure that this node has an intact copy of a blob. It replaces a damaged copy with a peer's.
func (n *Node) CheckBlob(ctx context.Context, sum string) error {
	file, err := n.GetBlob(ctx, sum)
	if err != nil {
		return err
	}
	file.Close()
	err = n.cfg.Blobs.Check(sum)
	if !errors.Is(err, blob.ErrDamaged) || n.store.Alone() {
		return err
	}
	if fetchErr := n.fetch(ctx, sum); fetchErr != nil {
		return errors.Join(err, fetchErr)
	}
	return nil
}

// fetch copies a blob from a peer. It returns fs.ErrNotExist only if every peer says that it lacks the blob.
func (n *Node) fetch(ctx context.Context, sum string) error {
	nodes, err := n.cfg.State.Nodes()
	for _, peer := range n.others(nodes) {
		save := func(content io.Reader) error { return n.storeFromPeer(sum, content) }
		switch failure := n.call(ctx, peer.Node, http.MethodGet, "/blobs/"+sum, nil, save); {
		case failure == nil:
			return nil
		case !errors.Is(failure, fs.ErrNotExist):
			err = errors.Join(err, failure)
		}
	}
	return fmt.Errorf("cannot get the blob %.12s from another node: %w", sum, cmp.Or(err, fs.ErrNotExist))
}

// FetchMissingBlobs fetches from peers every blob that the records refer to and this node lacks.
func (n *Node) FetchMissingBlobs(ctx context.Context) error {
	if err := n.store.Sync(ctx); err != nil || n.store.Alone() {
		return err
	}
	wanted, err := n.cfg.State.WantedBlobs()
	for sum := range wanted {
		if file, failure := n.GetBlob(ctx, sum); failure == nil {
			file.Close()
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
