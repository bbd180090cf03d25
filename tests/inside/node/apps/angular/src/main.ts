import { Component } from '@angular/core';
import { bootstrapApplication } from '@angular/platform-browser';
import { Counter } from './counter';

@Component({ selector: 'app-shop', imports: [Counter], template: '<main><app-counter label="Lamps" /></main>' })
export class Shop {}

bootstrapApplication(Shop);
