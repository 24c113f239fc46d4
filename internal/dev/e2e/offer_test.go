package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// bootstrapTwo returns a home with the controllers "far" and, as the current one, "near".
func bootstrapTwo(t *testing.T) *e2etest.Controller {
	c := e2etest.Bootstrap(t, "far")
	c.Bootstrap("near")
	return c
}

func TestOffers(t *testing.T) {
	t.Parallel()
	c := bootstrapTwo(t)
	db := c.Charm("db", "provides: {table: {interface: ball, limit: 2}, spare: ball}\npeers: {ring: ring}", rally)
	web := c.Charm("web", "requires: {table: ball}", rally)
	c.Run("add-model", "shared")
	c.Run("deploy", db)
	c.Refuse("is a peer endpoint", "offer", "db:ring")
	c.Run("offer", "db:table")
	c.Do("offer", "shared.db:table", "--controller", "near")
	c.Run("deploy", web, "other", "-n", "0")
	c.Refuse("application offer already exists", "offer", "other:table", "db")
	c.Refuse("offer of this model", "consume", "shared.db", "mine")
	c.Refuse("would break", "refresh", "db", "--path", c.Charm("db", "", ""))
	inShared := func(args ...string) string { return c.Run(append(args, "-m", "near:shared")...) }
	c.Hooks("db/0")

	// The same story from the offer's own controller and from another.
	for i, controller := range []string{"near", "far"} {
		app := controller + "-web"
		c.Run("switch", controller+":default")
		c.Run("deploy", web, app)
		c.Refuse("not found", "consume", "near:shared.nothing")
		wantText(t, c.Run("find-offers", "near:", "--interface", "ball"), "near   admin/shared.db  admin   table")
		c.Refuse("no matching application offers", "find-offers", "near:admin/shared.web")
		wantText(t, c.Run("show-offer", "near:shared.db", "--format", "json"),
			`{"near:admin/shared.db":{"access":"admin","endpoints":{"table":{"interface":"ball","role":"provider"}}}}`)
		c.Do("consume", "near:admin/shared.db", "store")
		c.Refuse("already exists", "deploy", web, "store")
		c.Refuse("not found", "integrate", app, "store:spare")
		c.Do("integrate", app, "store")
		if got := c.Unit(app + "/0").Workload.Message; got != "got 30" && got != "got 29" {
			t.Fatalf("wait returned in the middle of the rally: %q", got)
		}
		wantText(t, c.Run("status"), "near:admin/shared.db", "got ")
		wantText(t, inShared("offers"), "admin/shared.db", c.Unit(app+"/0").Address+"/32")

		inShared("exec", "--unit", "db/0", fmt.Sprintf("relation-set -r %d --app url=for-%s", i+1, controller))
		inShared("wait")
		wantEqual(t, "the offer's data", c.Exec(app+"/0", "relation-get -r 0 --app url store"), "for-"+controller)
	}
	wantText(t, inShared("status"), "2/2")

	// Units come and go.
	c.Do("add-unit", "far-web", "--to", "0")
	c.Hooks("db/0")
	c.Do("remove-unit", "far-web/1")
	if hooks := c.Hooks("db/0"); len(hooks) != 1 || !strings.HasPrefix(hooks[0], "table-relation-departed remote-") {
		t.Fatalf("db/0 ran %q", hooks)
	}

	// Secrets cross in both directions.
	uri := c.Exec("far-web/0", "uri=$(secret-add key=from-web); secret-grant -r 0 $uri; echo $uri")
	c.Wait()
	wantText(t, inShared("exec", "--unit", "db/0", "secret-get "+uri), "from-web")
	inShared("exec", "--unit", "db/0", "s=$(secret-add key=old); secret-grant -r 2 $s; relation-set -r 2 --app uri=$s")
	inShared("wait")
	const readSecret = "secret-get $(relation-get -r 0 --app uri store) key --refresh"
	wantEqual(t, "the offer's secret", c.Exec("far-web/0", readSecret), "old")
	c.Hooks("far-web/0")
	inShared("exec", "--unit", "db/0", "secret-set $(secret-ids) key=new")
	inShared("wait")
	c.WantHooks("far-web/0", "secret-changed")
	wantEqual(t, "the offer's new secret", c.Exec("far-web/0", readSecret), "new")

	// The offer keeps its own limit.
	c.Run("deploy", web, "third", "-n", "0")
	c.Run("integrate", "third", "near:shared.db", "--via", "192.0.2.0/24")
	c.Refuse("has reached its limit", "wait")
	c.Do("remove-relation", "store", "far-web")
	wantText(t, inShared("offers"), "192.0.2.0/24")
	wantEqual(t, "db saw the end", slices.Contains(c.Hooks("db/0"), "table-relation-broken"), true)

	// A consumer that leaves takes only its own relations.
	c.Do("remove-saas", "store")
	inShared("wait")
	wantText(t, inShared("status"), "1/1")

	// One that is away learns of the offer's end when it is back.
	c.Do("integrate", "far-web", "near:shared.db:table")
	c.Refuse("has relations", "remove-offer", "db", "-m", "near:shared")
	c.Refuse("has relations", "remove-offer", "shared.db", "-c", "near")
	resume := c.KillUntil("controller")
	inShared("remove-offer", "admin/shared.db", "--force")
	resume()
	for _, controller := range []string{"near", "far"} {
		c.Run("switch", controller+":default")
		awaitOutput(t, c, []string{"status"}, "terminated")
		c.Wait()
		hooks := c.Hooks(controller + "-web/0")
		wantEqual(t, "the last hook", hooks[len(hooks)-1], "table-relation-broken")
	}
	c.Refuse("has been removed", "integrate", "far-web", "db")
}

func TestOfferOutOfReach(t *testing.T) {
	t.Parallel()
	c := bootstrapTwo(t)
	c.Run("deploy", c.Charm("db", "provides: {table: ball}", ""), "-n", "0")
	c.Run("offer", "db:table")
	c.Run("add-model", "-c", "far", "guest")
	c.Run("switch", "far:guest")
	c.Run("consume", "near:default.db", "one")
	c.Do("consume", "near:default.db", "two")

	c.Run("switch", "near:default")
	resume := c.KillUntil("controller")
	c.Run("switch", "far:guest")
	awaitOutput(t, c, []string{"status", "one"}, "the offer cannot be reached")
	c.Run("remove-saas", "one")
	c.Refuse("remove-saas --force one", "wait", "--timeout", "0s")
	c.Do("remove-saas", "one", "--force")

	resume()
	c.Run("destroy-model", "guest", "--no-prompt")
}

func TestOffersOutlastMigrations(t *testing.T) {
	t.Parallel()
	c := bootstrapTwo(t)
	on := map[string]string{"shared": "near", "guest": "near"}
	in := func(model string, args ...string) string {
		return c.Run(append([]string{args[0], "-m", on[model] + ":" + model}, args[1:]...)...)
	}
	c.Run("add-model", "shared")
	c.Run("deploy", c.Charm("db", "provides: {table: ball}", ""))
	c.Do("offer", "db:table")
	c.Run("add-model", "guest")
	c.Run("deploy", c.Charm("web", "requires: {table: ball}", ""))
	c.Do("integrate", "web", "shared.db")

	for i, move := range [][2]string{{"shared", "far"}, {"guest", "far"}, {"shared", "near"}} {
		c.Run("migrate", on[move[0]]+":"+move[0], move[1])
		on[move[0]] = move[1]
		word := fmt.Sprint("word-", i)
		in("shared", "exec", "-u", "db/0", "relation-set -r 0 said="+word)
		in("guest", "exec", "-u", "web/0", "relation-set -r 0 answered="+word)
		awaitOutput(t, c, []string{"show-unit", "-m", on["guest"] + ":guest", "web/0"}, "said: "+word)
		awaitOutput(t, c, []string{"show-unit", "-m", on["shared"] + ":shared", "db/0"}, "answered: "+word)
		in("shared", "wait")
		in("guest", "wait")
	}
	for _, hook := range slices.Concat(c.Hooks("db/0"), c.Hooks("web/0")) {
		if strings.Contains(hook, "departed") || strings.Contains(hook, "broken") {
			t.Errorf("a unit ran %s", hook)
		}
	}

	// The end of the offer's model is the end of the offer.
	c.Run("destroy-model", "near:shared", "--no-prompt")
	awaitOutput(t, c, []string{"status", "-m", "far:guest"}, "the offer has been removed")
}
