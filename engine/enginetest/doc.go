// Package enginetest runs a graph of manifolds on fake time, makes its workers
// fail, and checks what becomes of the rest.
//
// Use it inside [testing/synctest.Test], and make the manifolds there too, so
// that their channels belong to the bubble:
//
//	synctest.Test(t, func(t *testing.T) {
//		manifolds := app.Manifolds()
//		enginetest.Stub(manifolds, app.Store, fakeStore)
//		g := enginetest.Start(t, manifolds)
//		g.Want(engine.Started, "server")
//
//		g.Fail("store", errors.New("disk full"))
//		g.Want(engine.Missing, "server")
//		g.WantCause("server", "store")
//
//		g.Pass(time.Minute)
//		g.Want(engine.Started, "server")
//	})
//
// Every call that changes the graph returns once it has settled, so a test needs
// no polling. Fake time stands still while a goroutine waits on a real socket,
// file or process: stub the manifolds that do.
package enginetest
