package e2etest

import (
	"errors"
	"os"
	"sync"
	"testing"
)

// idle holds the controllers that have served a test, and wait for the next.
var idle pool

// Model returns an empty model "default" with the given settings, each KEY=VALUE. It saves a
// bootstrap by using a controller that other tests use before and after, but never at the same time.
//
// The test may do anything to its model and machines. A test that stops or alters the controller, or
// adds a model, needs [Bootstrap].
func Model(t testing.TB, settings ...string) *Controller {
	t.Helper()
	c := idle.take()
	isNew := c == nil
	if isNew {
		c = newHome(t)
	}
	c.t = t
	t.Cleanup(c.release)
	if isNew {
		c.Bootstrap()
	}
	if len(settings) > 0 {
		c.Run(append([]string{"model-config"}, settings...)...)
	}
	return c
}

// release passes the controller on to another test, unless its test has failed.
func (c *Controller) release() {
	if !c.t.Failed() {
		if err := c.reset(); err != nil {
			c.t.Error(err)
		}
	}
	if c.t.Failed() {
		c.tearDown()
		return
	}
	idle.put(c)
}

// reset replaces the model and Scratch with empty ones.
func (c *Controller) reset() error {
	_, err := c.Try("destroy-model", "default", "--no-prompt", "--destroy-storage", "--force", "--no-wait")
	if err != nil {
		return err
	}
	if _, err := c.Try("add-model", "default"); err != nil {
		return err
	}
	if err := os.RemoveAll(c.Scratch); err != nil {
		return err
	}
	if err := os.Mkdir(c.Scratch, 0o700); err != nil {
		return err
	}
	clear(c.seen)
	return c.races()
}

type pool struct {
	mu          sync.Mutex
	controllers []*Controller
}

// take returns nil if the pool is empty.
func (p *pool) take() *Controller {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.controllers) == 0 {
		return nil
	}
	c := p.controllers[0]
	p.controllers = p.controllers[1:]
	return c
}

func (p *pool) put(c *Controller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.controllers = append(p.controllers, c)
}

func (p *pool) destroyAll() (err error) {
	for c := p.take(); c != nil; c = p.take() {
		err = errors.Join(err, c.destroy())
	}
	return err
}
