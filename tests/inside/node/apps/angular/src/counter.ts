import { Component, input, signal } from '@angular/core';

@Component({
  selector: 'app-counter',
  template: `
    <p>{{ label() }}: {{ count() }}</p>
    <button (click)="add()">Add</button>
    <button (click)="ship()">Ship</button>
    <button (click)="idle()">Idle</button>
  `,
})
export class Counter {
  label = input('');
  count = signal(0);
  order = { id: 2, shipping: null as any };

  add() {
    this.count.set(this.count() + 1);
  }

  ship() {
    return this.order.shipping.courier;
  }

  idle() {}
}
