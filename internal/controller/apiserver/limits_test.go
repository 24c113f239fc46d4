package apiserver_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestLimits(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1)

	t.Run("an upload is refused by its declared length", func(t *testing.T) {
		never, _ := io.Pipe()
		defer never.Close()
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
			"https://"+c.Address+"/model/"+c.Model.UUID+"/charms", never)
		must(t, err)
		req.ContentLength = charm.MaxArchiveSize + 1
		req.SetBasicAuth("user-admin", c.AdminPassword)
		resp, err := httpClient(c).Do(req)
		must(t, err)
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		if resp.StatusCode != http.StatusRequestEntityTooLarge ||
			!strings.Contains(string(text), "the limit is 1024 MiB") {
			t.Errorf("got %s: %s", resp.Status, text)
		}
	})

	t.Run("failed logins end a connection", func(t *testing.T) {
		s := modelSocket(t, c)
		for id := range 3 {
			wantError(t, "a wrong password", s.ask(login(id, "machine-0", "guess")).Code, rpc.Unauthorized)
		}
		s.send(login(3, "machine-0", c.Password("0")))
		if _, got, err := s.Read(t.Context()); err == nil {
			t.Errorf("the fourth login was answered with %s", got)
		}
	})

	t.Run("guesses at the user's password keep no agent out", func(t *testing.T) {
		guess := c.UserTarget()
		guess.Tag = "user-bob" // which is refused faster than the limit recovers, however slow the machine
		_, err := rpc.Dial(t.Context(), guess)
		for tries := 0; errors.Is(err, rpc.Unauthorized) && tries < 1000; tries++ {
			_, err = rpc.Dial(t.Context(), guess)
		}
		wantError(t, "many guesses", err, rpc.TryAgain)
		c.Dial("app/0")
	})
}
