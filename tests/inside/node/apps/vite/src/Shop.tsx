import { Component, useEffect, useState, type ReactNode } from 'react';
import { Cart } from './Cart';
import { Broken, Hungry, Keyless, Restless, Runaway, Steady } from './faults';
import { edition } from './store';

const ORDERS = [{ id: 1, shipping: { courier: 'DHL' } }, { id: 2, shipping: null }];
const PANELS: Record<string, () => ReactNode> = { Broken, Hungry, Keyless, Restless, Runaway, Steady };

class Boundary extends Component<{ children: ReactNode }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render() {
    return this.state.failed ? <p role="alert">Something went wrong.</p> : this.props.children;
  }
}

function saved(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return 'nothing saved';
  }
}

export function Shop() {
  const [shown, setShown] = useState('');
  const [panel, setPanel] = useState('');
  const Panel = PANELS[panel];
  useEffect(() => {
    const abort = new AbortController();
    fetch('/api/session', { signal: abort.signal }).catch(() => {});
    return () => abort.abort();
  }, []);

  function exportAll() {
    try {
      for (const order of ORDERS) order.shipping!.courier.trim();
    } catch {
      // Swallowed.
    }
  }

  function signIn() {
    const password = ['tr0ub', 'adour-horse'].join('');
    const account = undefined as any;
    account.check(password);
  }

  async function report() {
    try {
      await (await fetch('/undefined/sales')).json();
    } catch {
      setShown('Could not load the report.');
    }
  }

  return (
    <main>
      <h1>Shop</h1>
      <Cart owner="Ada" />
      <button onClick={exportAll}>Export</button>
      <button onClick={signIn}>Sign in</button>
      <button onClick={report}>Report</button>
      <button onClick={() => setShown(saved('{'))}>Restore</button>
      <button onClick={() => setShown(`version 0, ${edition()}`)}>Version</button>
      <button onClick={async () => setShown(`later ${(await import('./later')).later(21)}`)}>Later</button>
      {Object.keys(PANELS).map((name) => <button key={name} onClick={() => setPanel(name)}>{name}</button>)}
      <p>{shown}</p>
      <Boundary>{Panel && <Panel />}</Boundary>
    </main>
  );
}
