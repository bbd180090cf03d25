'use client';
import { useState } from 'react';

export function Buttons() {
  const [shown, setShown] = useState('');
  const order = { id: 2, shipping: null };

  function ship() {
    return order.shipping.courier;
  }

  return (
    <div>
      <button onClick={() => setShown('version 0')}>Version</button>
      <button onClick={ship}>Ship</button>
      <p>{shown}</p>
    </div>
  );
}
