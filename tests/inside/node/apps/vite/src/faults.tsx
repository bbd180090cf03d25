import { useEffect, useState } from 'react';

export function Broken() {
  const order = { id: 2, shipping: null as any };
  return <p>Courier: {order.shipping.courier}</p>;
}

export function Keyless() {
  return <ul>{['a', 'b'].map((name) => <li>{name}</li>)}</ul>;
}

export function Hungry() {
  const [sales, setSales] = useState<object>();
  useEffect(() => {
    fetch('/api/sales').then((response) => response.json()).then(setSales);
  }, [sales]);
  return <p>Sales</p>;
}

export function Runaway() {
  const [range, setRange] = useState({ days: 1 });
  useEffect(() => {
    setRange({ days: range.days });
  }, [range]);
  return <p>Range</p>;
}

export function Restless() {
  const [count, setCount] = useState(0);
  setCount(count + 1);
  return <p>{count}</p>;
}

// It renders and asks often too, but a clock paces it, and it asks for each page once.
export function Steady() {
  const [step, setStep] = useState(0);
  useEffect(() => {
    if (step < 30) fetch(`/api/pages/${step}`).then(() => requestAnimationFrame(() => setStep(step + 1)));
  }, [step]);
  return <p>{step < 30 ? 'Paging' : 'Paged'}</p>;
}
